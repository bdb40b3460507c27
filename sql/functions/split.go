package functions

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// splitFunctions go between strings and lists of them.
func splitFunctions() []*Function {
	var family []*Function
	for count := 2; count <= 3; count++ {
		args := slices.Repeat(kinds(types.Text), count)
		family = slices.Concat(family,
			splitting("string_to_array", "string_to_table", args, true, splitByText),
			splitting("regexp_split_to_array", "regexp_split_to_table", args, false, splitByPattern))
		family = append(family,
			rowwise("array_to_string", append(kinds(types.Array), args[1:]...), text, joinElements).seeingNulls().with(ZoneDependent),
			rowwise("regexp_match", args, texts, firstGroups),
			generating("regexp_matches", args, texts, func(c *Call, row int, emit func(types.ArrayValue) bool) error {
				return eachGroups(c, row, "regexp_matches", emit)
			}))
	}
	return family
}

// splitting makes the two forms of a function that gives items of text.
func splitting(toArray, toTable string, args []types.Kind, seesNulls bool, split func(c *Call, row int, name string) (types.ArrayValue, error)) []*Function {
	whole := rowwise(toArray, args, texts, func(c *Call, row int) (types.ArrayValue, error) { return split(c, row, toArray) })
	each := generating(toTable, args, itemOf(types.Text), func(c *Call, row int, emit func([]byte) bool) error {
		if c.Args[0].IsNull(row) {
			return nil
		}
		parts, err := split(c, row, toTable)
		emitItems(parts.Items, emit)
		return err
	})
	whole.SeesNulls, each.SeesNulls = seesNulls, seesNulls
	return []*Function{whole, each}
}

// splitByText takes the text, a separator, and perhaps the text that stands for NULL.
func splitByText(c *Call, row int, _ string) (types.ArrayValue, error) {
	if c.Args[0].IsNull(row) {
		return types.ArrayValue{}, errNull
	}
	var parts [][]byte
	switch s := c.Args[0].Bytes(row); {
	case len(s) == 0:
	case c.Args[1].IsNull(row):
		parts = bytes.Split(s, nil)
	case len(c.Args[1].Bytes(row)) == 0:
		parts = [][]byte{s}
	default:
		parts = bytes.Split(s, c.Args[1].Bytes(row))
	}
	var items []byte
	for _, part := range parts {
		if len(c.Args) > 2 && !c.Args[2].IsNull(row) && bytes.Equal(part, c.Args[2].Bytes(row)) {
			items = append(items, types.NullItem...)
		} else {
			items = types.AppendBytesItem(items, part)
		}
	}
	return types.ListOf(items, len(parts)), nil
}

func flaggedSearch(c *Call, row int, name string) (search, error) {
	return newSearch(c, row, name, []string{"flags"}[:len(c.Args)-2])
}

// splitByPattern ignores empty matches at either end and right after another match.
func splitByPattern(c *Call, row int, name string) (types.ArrayValue, error) {
	s, err := flaggedSearch(c, row, name)
	if err != nil {
		return types.ArrayValue{}, err
	}
	var items []byte
	count, copied := 1, 0
	s.nth = 0
	err = s.each(func(bounds []int) bool {
		if bounds[0] < len(s.subject) && bounds[1] > copied {
			items, count, copied = types.AppendBytesItem(items, s.subject[copied:bounds[0]]), count+1, bounds[1]
		}
		return true
	})
	return types.ListOf(types.AppendBytesItem(items, s.subject[copied:]), count), err
}

func firstGroups(c *Call, row int) (groups types.ArrayValue, _ error) {
	if err := eachGroups(c, row, "regexp_match", func(first types.ArrayValue) bool { groups = first; return false }); err != nil {
		return groups, err
	}
	return groups, nullIf(groups.Len() == 0)
}

// eachGroups emits the groups of each match, or the whole match if the pattern has none.
func eachGroups(c *Call, row int, name string, emit func(types.ArrayValue) bool) error {
	s, err := flaggedSearch(c, row, name)
	if err != nil {
		return err
	}
	return s.each(func(bounds []int) bool {
		if len(bounds) > 2 {
			bounds = bounds[2:]
		}
		items := c.items[:0]
		for i := 0; i < len(bounds); i += 2 {
			if bounds[i] < 0 {
				items = append(items, types.NullItem...)
			} else {
				items = types.AppendBytesItem(items, s.subject[bounds[i]:bounds[i+1]])
			}
		}
		c.items, c.dimension[0] = items, types.Dimension{Lower: 1, Length: len(bounds) / 2}
		return emit(types.ArrayValue{Dimensions: c.dimension[:], Items: items})
	})
}

// joinElements takes an array, a separator, and perhaps the text that stands for NULL.
func joinElements(c *Call, row int) ([]byte, error) {
	if c.Args[0].IsNull(row) || c.Args[1].IsNull(row) {
		return nil, errNull
	}
	elements, result := elementsOf(c.Args[0], row), c.scratch()
	var before []byte
	for i := 0; i < elements.Len() && len(result) <= maxStringBytes; i++ {
		switch {
		case !elements.IsNull(i):
			result = types.FormatText(append(result, before...), elements, i, c.Env.Zone)
		case len(c.Args) > 2 && !c.Args[2].IsNull(row):
			result = append(append(result, before...), c.Args[2].Bytes(row)...)
		default:
			continue
		}
		before = c.Args[1].Bytes(row)
	}
	if len(result) > maxStringBytes {
		return nil, errTooLong
	}
	return result, nil
}
