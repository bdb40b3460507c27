package bind

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// TableDefinition is the Bound of a table.
type TableDefinition struct {
	// Defaults has for each column its DEFAULT, or nil.
	Defaults []*logical.Expr
}

// DefaultOf returns what a column of a table holds when no value is given.
func DefaultOf(table *catalog.Object, ordinal int) *logical.Expr {
	if definition, ok := table.Bound.(*TableDefinition); ok && definition.Defaults[ordinal] != nil {
		return definition.Defaults[ordinal]
	}
	return logical.Constant(table.Columns[ordinal].Type, types.Null)
}

// Default binds the DEFAULT of a column.
func (b *Binder) Default(e ast.Expr, column types.Column) *logical.Expr {
	if b.err != nil {
		return placeholder()
	}
	bound := b.expr(withoutColumns("DEFAULT expressions"), e)
	if b.err != nil && b.err.Code == sqlerr.UndefinedColumn {
		b.err = sqlerr.New(sqlerr.FeatureNotSupported, "cannot use column reference in DEFAULT expression").At(b.err.Position)
	}
	b.refuseSubquery(bound, "DEFAULT expression")
	return b.assign(bound, column, "default expression", 0)
}

// IndexKey binds the key of an index on a relation, and names each part. It must
// be the first thing bound, so that column ids are positions in the relation.
func (b *Binder) IndexKey(relation *catalog.Object, key []ast.Expr) []Column {
	from := b.aliased(b.readObject(relation, 0), relation.Name, ast.Alias{}, relation)
	var folder logical.Folder
	parts := make([]Column, len(key))
	for i, part := range key {
		e := b.typed(b.expr(context{scope: from.scope, clause: "index expressions"}, part))
		b.refuseSubquery(e, "index expression")
		if e.Any(func(e *logical.Expr) bool {
			return e.Op == logical.OpCall && e.Function.Volatility != functions.Immutable
		}) {
			b.Failf(0, sqlerr.InvalidObjectDefinition, "functions in index expression must be marked IMMUTABLE")
		}
		if b.err != nil {
			return nil
		}
		if parts[i] = (Column{b.resultName(part), folder.Fold(e).Bare()}); parts[i].Name == anonymous {
			parts[i].Name = "expr"
		}
	}
	return parts
}

// All binds every row of the relation with a name.
func (b *Binder) All(name ast.Name) *Relation {
	return b.Nested(&ast.Query{Body: &ast.Select{
		Targets: []ast.Target{{Expr: &ast.Star{}}},
		From:    []ast.TableExpr{&ast.Table{Name: name}},
	}})
}
