package planner

import (
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/unparse"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Describer writes stored definitions as SQL that means the same under a search
// path, whatever has been renamed or added since they were made.
type Describer struct {
	catalog.Namer
	// Pretty leaves out the parentheses that precedence makes needless.
	Pretty bool
}

func (d Describer) start(object *catalog.Object) (*planner, *unparse.Printer) {
	p := newPlanner(d.Catalog, Options{Zone: object.Zone})
	p.Rebind(object)
	p.Define("a definition")
	return p, unparse.New(p.Binder, d.Path, d.Pretty)
}

// written calls write unless binding has failed.
func (p *planner) written(write func() string) (string, error) {
	if p.failed() {
		return "", p.Err()
	}
	text := write()
	return text, p.Err()
}

// View writes the query of a view of either kind.
func (d Describer) View(view *catalog.Object) (string, error) {
	p, printer := d.start(view)
	query, names := view.Statement.(*ast.CreateView).Query, make([]string, len(view.Columns))
	for i, column := range view.Columns {
		names[i] = column.Name
	}
	p.Nested(query)
	return p.written(func() string { return printer.View(query, names) })
}

// KeysReliedOn lists the tables whose primary keys let a view's GROUP BY leave columns out.
func (d Describer) KeysReliedOn(view *catalog.Object) []catalog.ID {
	p, printer := d.start(view)
	p.Nested(view.Statement.(*ast.CreateView).Query)
	return printer.Keyed()
}

// Expression writes that of a CHECK, a default or a generated column.
func (d Describer) Expression(part *catalog.Object) (string, error) {
	p, printer := d.start(part)
	table, e := d.ByID(part.On), part.Bound.(ast.Expr)
	switch part.Kind {
	case catalog.Constraint:
		p.Condition(table, e)
	case catalog.Generation:
		p.Generation(table, part.Covers[0], e, functions.Volatile)
	default:
		p.Default(e, table.Columns[part.Covers[0]])
	}
	return p.written(func() string { return printer.OverRow(table, e) })
}

// IndexPart is one part of the key of an index.
type IndexPart struct {
	types.Column
	// Ordinal is the column's position in the relation, or -1 for an expression.
	Ordinal int
}

// IndexParts returns those of an index.
func IndexParts(cat *catalog.Catalog, index *catalog.Object) (parts []IndexPart) {
	on, written := cat.ByID(index.On), expressionsOf(index)
	for i, e := range keyOf(index) {
		part := IndexPart{types.Column{Name: "expr", Type: e.Type}, -1}
		if e.Op == logical.OpColumn {
			part.Name, part.Ordinal = on.Columns[e.Column].Name, int(e.Column)
		} else if call, ok := written[i].(*ast.Call); ok {
			part.Name = call.Name
		}
		parts = append(parts, part)
	}
	return parts
}

// IndexKey writes one part of the key of an index, as CREATE INDEX takes it.
func (d Describer) IndexKey(index *catalog.Object, i int) (string, error) {
	on := d.ByID(index.On)
	if index.Covers != nil {
		return functions.QuoteIdentifier(on.Columns[index.Covers[i]].Name), nil
	}
	p, printer := d.start(index)
	key := expressionsOf(index)[i : i+1]
	p.IndexKey(on, key)
	return p.written(func() string { return printer.IndexKey(on, key[0]) })
}

// FunctionDefinition is the signature and the syntax of a function.
type FunctionDefinition = bind.FunctionDefinition

// FunctionOf returns the definition of a function.
func FunctionOf(function *catalog.Object) *FunctionDefinition { return bind.FunctionOf(function) }

// FunctionBody writes the query of a function or, for one written with RETURN, its expression.
func (d Describer) FunctionBody(function *catalog.Object) (string, error) {
	p, printer := d.start(function)
	syntax := FunctionOf(function).Syntax
	p.Function(syntax)
	return p.written(func() string { return printer.Body(syntax, syntax.Form == ast.ReturnBody) })
}

// ParameterDefault writes that of a function's parameter which has one.
func (d Describer) ParameterDefault(function *catalog.Object, i int) (string, error) {
	p, printer := d.start(function)
	f := FunctionOf(function)
	p.Default(f.Syntax.Parameters[i].Default, types.Column{Type: f.Parameters[i]})
	return p.written(func() string { return printer.OverRow(nil, f.Syntax.Parameters[i].Default) })
}
