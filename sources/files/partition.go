package files

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// noValue is the directory of the rows whose value is NULL, as Hive and Spark name it.
const noValue = "__HIVE_DEFAULT_PARTITION__"

// partitionsOf returns what the key=value directories of a path say. Of two with
// one key, the deeper counts.
func partitionsOf(path string) (keys, values []string) {
	if !strings.Contains(path, "=") {
		return nil, nil
	}
	names := strings.Split(path, "/")
	for _, name := range names[:len(names)-1] {
		key, value, found := strings.Cut(name, "=")
		if !found || key == "" {
			continue
		}
		if key, value = unescaped(key), unescaped(value); slices.Contains(keys, key) {
			values[slices.Index(keys, key)] = value
		} else {
			keys, values = append(keys, key), append(values, value)
		}
	}
	return keys, values
}

func unescaped(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

func samePartition(a, b string) bool {
	keysOfA, valuesOfA := partitionsOf(a)
	keysOfB, valuesOfB := partitionsOf(b)
	return slices.Equal(keysOfA, keysOfB) && slices.Equal(valuesOfA, valuesOfB)
}

// defaultsAt returns the defaults of a file's columns: what its directories say
// of a column stands in for the declared one.
func defaultsAt(spec *format.Spec, path string) ([]*types.Value, error) {
	keys, values := partitionsOf(path)
	if len(keys) == 0 {
		return spec.Defaults, nil
	}
	defaults := make([]*types.Value, len(spec.Columns))
	copy(defaults, spec.Defaults)
	places, _ := format.MatchFields(spec.Columns, keys)
	for i, place := range places {
		if place < 0 {
			continue
		}
		value := types.Null
		if text := values[place]; text != noValue && text != "" {
			var err error
			if value, err = types.ParseValue(spec.Columns[i].Type, format.Printable(text), spec.Zone); err != nil {
				return nil, damage{fmt.Errorf("column %q, from the directory %s=%s: %w", spec.Columns[i].Name, keys[place], text, err)}
			}
		}
		defaults[i] = &value
	}
	return defaults, nil
}

var plainInteger = regexp.MustCompile(`^(0|-?[1-9][0-9]{0,17})$`)

func partitionKind(value string) types.Kind {
	if _, err := time.Parse(time.DateOnly, value); err == nil {
		return types.Date
	}
	switch {
	case plainInteger.MatchString(value):
		return types.Int8
	case value == "true" || value == "false":
		return types.Bool
	}
	return types.Text
}

// withPartitions adds a column for each key of the directories below a root, unless the files have it.
func withPartitions(columns []types.Column, root string, paths []string) []types.Column {
	var order []string
	kinds := map[string]map[types.Kind]bool{}
	for _, path := range paths {
		keys, values := partitionsOf(strings.TrimPrefix(path, root))
		for i, key := range keys {
			if kinds[key] == nil {
				order, kinds[key] = append(order, key), map[types.Kind]bool{}
			}
			if values[i] != noValue && values[i] != "" {
				kinds[key][partitionKind(values[i])] = true
			}
		}
	}
	for i, name := range format.ColumnNames(order) {
		kind := types.Text
		for only := range kinds[order[i]] {
			if len(kinds[order[i]]) == 1 {
				kind = only
			}
		}
		if !slices.ContainsFunc(columns, func(c types.Column) bool { return c.Name == name }) {
			columns = append(columns, types.Column{Name: name, Type: types.Of(kind)})
		}
	}
	return columns
}
