package engine

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/types"
)

const showAll = "all"

// commandColumns returns the columns of a command's result, or nil if it has none.
func commandColumns(command ast.Command) ([]types.Column, error) {
	switch command := command.(type) {
	case *ast.Show:
		if command.Name == showAll {
			return textColumns("name", "setting", "description"), nil
		}
		found, err := findSetting(command.Name)
		return textColumns(found.name), err
	case *ast.ShowObjects:
		return textColumns("name"), nil
	case *ast.ShowCreate:
		return textColumns("name", "create_sql"), nil
	}
	return nil, nil
}

func (x *execution) runShow(command ast.Command) error {
	var cells []string
	switch command := command.(type) {
	case *ast.Show:
		if command.Name != showAll {
			value, err := x.showSetting(command.Name)
			if err != nil {
				return err
			}
			return x.sendText(1, value)
		}
		for _, status := range x.listSettings() {
			cells = append(cells, status.name, x.Setting(status.name), status.about)
		}
	case *ast.ShowObjects:
		for _, object := range x.catalog.Objects() {
			if object.Kind == catalog.Kind(command.Kind) && object.Schema != catalog.SystemSchema && (object.Role == nil || !strings.HasPrefix(object.Name, "pg_")) {
				cells = append(cells, x.shownName(object))
			}
		}
		slices.Sort(cells)
	case *ast.ShowCreate:
		object, err := x.find(x.catalog, command.Kind, command.Name)
		if err != nil {
			return err
		}
		cells = []string{object.Name, strings.Join(append([]string{object.Statement.Text()}, object.Altered...), ";\n")}
		if s := x.engine.source(object.ID); s != nil {
			cells[1] = describeSource(s.def) + s.currentOptions().describe(x.catalog)
		}
	}
	return x.sendText(len(x.Columns), cells...)
}

// shownName has the schema in front, unless the search path finds the object without.
func (s *Session) shownName(object *catalog.Object) string {
	found := s.currentCatalog().Find(object.Kind.Namespace(), s.searchPath, "", object.Name)
	if found != nil && found.Schema == object.Schema {
		return object.Name
	}
	return object.Schema + "." + object.Name
}

// sendText sends cells as rows of so many text columns.
func (x *execution) sendText(width int, cells ...string) error {
	rows := batch.New(slices.Repeat([]types.Type{types.Of(types.Text)}, width))
	for i, cell := range cells {
		if rows.Columns[i%width].AppendValue(text(cell)); i%width == 0 {
			rows.Diffs = append(rows.Diffs, 1)
		}
	}
	return x.client.Rows(rows)
}

// describeSource writes the statement that would make a source again, with all that was inferred, up to its options.
func describeSource(def sources.Definition) string {
	var elements []string
	for i, column := range def.Columns {
		element := quoteName(column.Name) + " " + column.Type.String()
		if column.NotNull {
			element += " NOT NULL"
		}
		if i < len(def.Defaults) && def.Defaults[i] != nil && !def.Defaults[i].Null {
			element += " DEFAULT " + quoteText(types.FormatValue(column.Type, *def.Defaults[i], def.Zone))
		}
		elements = append(elements, element)
	}
	var key, include []string
	for _, column := range def.Key {
		key = append(key, quoteName(def.RowColumns()[column].Name))
	}
	for _, i := range def.Include {
		include = append(include, i.Metadata+" AS "+quoteName(i.Column.Name))
	}
	if len(key) > 0 {
		elements = append(elements, "PRIMARY KEY ("+strings.Join(key, ", ")+")")
	}
	var sql strings.Builder
	fmt.Fprintf(&sql, "CREATE SOURCE %s (%s) FROM %s", quoteName(def.Name), strings.Join(elements, ", "), describeConnection(def.Kind, def.Address, def.Format, def.Envelope))
	if len(include) > 0 {
		sql.WriteString(" INCLUDE " + strings.Join(include, ", "))
	}
	return sql.String()
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// quoteName quotes a name unless it reads as itself without.
func quoteName(name string) string {
	if plainName.MatchString(name) {
		if _, err := postgres.Parse("CREATE TABLE " + name + " ()"); err == nil {
			return name
		}
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
