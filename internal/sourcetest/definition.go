package sourcetest

import (
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// Columns parses a list such as "id int4 not-null, name text".
func Columns(list string) (columns []types.Column) {
	for _, column := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
		words := strings.Fields(column)
		name, isArray := strings.CutSuffix(words[1], "[]")
		kind, known := types.KindByName(name)
		if !known {
			panic("unknown kind in " + column)
		}
		t := types.Of(kind)
		if isArray {
			t = types.ArrayOf(t)
		}
		columns = append(columns, types.Column{Name: words[0], Type: t, NotNull: len(words) > 2})
	}
	return columns
}

// ShowColumns returns names and kinds as Columns reads them.
func ShowColumns(columns []types.Column) string {
	shown := make([]string, len(columns))
	for i, column := range columns {
		shown[i] = column.Name + " " + column.Type.Kind.ShortName()
	}
	return strings.Join(shown, ", ")
}

// Options parses a list such as "mode=static header=false".
func Options(list string) map[string]string {
	options := map[string]string{}
	for _, option := range strings.Fields(list) {
		name, value, _ := strings.Cut(option, "=")
		options[name] = value
	}
	return options
}
