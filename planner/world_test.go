package planner

import (
	"fmt"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// world is a catalog that takes in the objects that statements create.
type world struct{ catalog *catalog.Catalog }

func newWorld() *world {
	w := &world{catalog: &catalog.Catalog{}}
	name := []types.Column{{Name: "name", Type: types.Of(types.Text)}}
	w.add(&catalog.Object{Kind: catalog.Status, Schema: catalog.SystemSchema, Name: "views", Columns: name})
	w.add(&catalog.Object{Kind: catalog.Source, Schema: catalog.SystemSchema, Name: "source_errors", Columns: name})
	return w
}

func (w *world) add(object *catalog.Object) {
	object.ID = w.catalog.LastID() + 1
	w.catalog = w.catalog.With(object)
}

func (w *world) plan(sql string, options Options) (*Planned, error) {
	statements, err := postgres.Parse(sql)
	if err != nil {
		return nil, err
	}
	return Plan(w.catalog, statements[0], options)
}

func (w *world) mustPlan(t testing.TB, sql string, options Options) Statement {
	t.Helper()
	planned, err := w.plan(sql, options)
	if err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
	return planned.Statement
}

// define plans each CREATE of a script and keeps its object.
func (w *world) define(t testing.TB, script string) {
	t.Helper()
	for _, sql := range split(script) {
		definition := w.mustPlan(t, sql, Options{}).(*Definition)
		for _, build := range definition.Builds {
			if source, ok := build.(*CreateSource); ok && source.Options["keep"] == "none" {
				// As the engine does, once a connector has resolved the columns.
				object := source.Object
				object.Bound = &Stream{Source: plan.ID(object.ID), TimeColumn: object.Ordinal(source.Options["time_column"]), Unstored: true}
			}
		}
		w.catalog = definition.Catalog
	}
}

// split cuts a script, which need not parse, at the semicolons that end lines.
func split(script string) (statements []string) {
	for piece := range strings.SplitSeq(script+"\n", ";\n") {
		if piece = strings.TrimSpace(piece); piece != "" {
			statements = append(statements, piece)
		}
	}
	return statements
}

// describeError shows the place of an error as the text that starts there.
func describeError(sql string, err error) string {
	e := sqlerr.From(err)
	text := fmt.Sprintf("%s %s", e.Code, e.Message)
	if e.Position > 0 {
		text += fmt.Sprintf(" [at %.12s]", sql[e.Position-1:])
	}
	for _, more := range []string{e.Detail, e.Hint, e.Where} {
		if more != "" {
			text += "\n    " + more
		}
	}
	return text
}

func describeColumns(columns []types.Column) string {
	parts := make([]string, len(columns))
	for i, column := range columns {
		if parts[i] = column.Name + " " + column.Type.String(); column.NotNull {
			parts[i] += " not null"
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
