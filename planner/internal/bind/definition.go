package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// DefaultOf returns what a column of a table holds when no value is given. A
// default is bound at each use, as the functions that it calls may be replaced.
func (b *Binder) DefaultOf(table *catalog.Object, ordinal int) *logical.Expr {
	column := table.Columns[ordinal]
	e := logical.Constant(column.Type, types.Null)
	switch stored := b.Plan.Catalog.DefaultOf(table.ID, ordinal); {
	case stored == nil:
	case stored.Counter != 0:
		if stored.Identity == ast.Serial {
			b.Require(b.Plan.Catalog.ByID(stored.Counter), sequencePrivileges["nextval"])
		}
		e = b.assign(b.nextValue(b.Plan.Catalog.ByID(stored.Counter)), column, "default expression", 0)
	default:
		b.within(stored, 0, func() { e = b.Default(stored.Bound.(ast.Expr), column) })
	}
	return e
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

// OfRow returns the expression that reads a column of a relation, where column
// ids are positions in the relation.
func OfRow(relation *catalog.Object, ordinal int) *logical.Expr {
	return &logical.Expr{Op: logical.OpColumn, Type: relation.Columns[ordinal].Type, Column: logical.ColumnID(ordinal)}
}

// overRow binds an expression about one row of a relation, in the terms of OfRow.
func (b *Binder) overRow(relation *catalog.Object, place string, bind func(context) *logical.Expr) *logical.Expr {
	known := relation
	if b.stored == nil {
		b.note(ast.Name{Schema: relation.Schema}, relation)
	} else if i := slices.IndexFunc(b.stored.Names, func(n catalog.Binding) bool { return n.Object == relation.ID }); i >= 0 {
		known = asNamed(relation, b.stored.Names[i])
	}
	r := b.readNamed(known, 0)
	e := bind(context{scope: b.aliased(r, known.Name, ast.Alias{}, known).scope, clause: place + "s"})
	b.refuseSubquery(e, place)
	columns := map[logical.ColumnID]*logical.Expr{}
	for ordinal, id := range r.Node.Output() {
		columns[id] = OfRow(relation, ordinal)
	}
	return e.Substitute(columns)
}

// Condition binds that of a CHECK on a table, in the terms of OfRow.
func (b *Binder) Condition(table *catalog.Object, e ast.Expr) *logical.Expr {
	return b.overRow(table, "check constraint", func(c context) *logical.Expr { return b.condition(c, e, "CHECK") })
}

// Transform binds the USING of ALTER COLUMN … TYPE, in the terms of OfRow.
func (b *Binder) Transform(table *catalog.Object, e ast.Expr) *logical.Expr {
	return b.overRow(table, "transform expression", func(c context) *logical.Expr { return b.expr(c, e) })
}

// Converted is Assigned for the values of a column whose type changes.
func (b *Binder) Converted(e *logical.Expr, column types.Column, using bool) *logical.Expr {
	if b.err != nil {
		return e
	}
	if e = b.Assigned(e, column); b.err == nil || b.err.Code != sqlerr.DatatypeMismatch {
		return e
	}
	b.err = sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, column.Name, column.Type.Plain()).
		WithHint(`You might need to specify "USING %s::%s".`, ast.QuoteName(column.Name), column.Type)
	if using {
		b.err = sqlerr.New(sqlerr.DatatypeMismatch, "result of USING clause for %s", b.err.Message).WithHint("You might need to add an explicit cast.")
	}
	return e
}

// ConditionOf is Condition for a CHECK that is in the catalog.
func (b *Binder) ConditionOf(check *catalog.Object) *logical.Expr {
	e := placeholder()
	b.within(check, 0, func() { e = b.Condition(b.Plan.Catalog.ByID(check.On), check.Bound.(ast.Expr)) })
	return e
}

// IndexKey binds the key of an index in the terms of OfRow, and names each part.
func (b *Binder) IndexKey(relation *catalog.Object, key []ast.Expr) []Column {
	var folder logical.Folder
	parts := make([]Column, len(key))
	for i, part := range key {
		e := b.overRow(relation, "index expression", func(c context) *logical.Expr { return b.typed(b.expr(c, part)) })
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

// Assigned converts a value for storing in a column.
func (b *Binder) Assigned(e *logical.Expr, column types.Column) *logical.Expr {
	return b.assign(e, column, "expression", 0)
}

// All binds every row of the relation with a name.
func (b *Binder) All(name ast.Name) *Relation {
	return b.Nested(&ast.Query{Body: &ast.Select{
		Targets: []ast.Target{{Expr: &ast.Star{}}},
		From:    []ast.TableExpr{&ast.Table{Name: name}},
	}})
}
