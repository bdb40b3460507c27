package bind

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Generation binds the expression of a generated column, in the terms of OfRow.
// Its functions may be no more volatile than limit.
func (b *Binder) Generation(table *catalog.Object, ordinal int, e ast.Expr, limit functions.Volatility) *logical.Expr {
	column := table.Columns[ordinal]
	bound := b.overRow(table, "column generation expression", func(c context) *logical.Expr {
		return b.assign(b.expr(c, e), column, "default expression", 0)
	})
	if bound.Any(func(e *logical.Expr) bool { return e.Op == logical.OpCall && e.Function.Volatility > limit }) {
		b.Failf(0, sqlerr.InvalidObjectDefinition, "generation expression is not immutable")
	}
	return bound
}

// Generated returns a table's row with its generated columns computed from the
// others, in the terms of OfRow. It is nil if the table has none.
func (b *Binder) Generated(table *catalog.Object) (row []*logical.Expr) {
	parts := b.Plan.Catalog.Parts(table.ID, catalog.Generation)
	if len(parts) == 0 {
		return nil
	}
	for ordinal := range table.Columns {
		row = append(row, OfRow(table, ordinal))
	}
	// One reads only those that were made before it.
	earlier := map[logical.ColumnID]*logical.Expr{}
	for _, part := range parts {
		ordinal := part.Covers[0]
		b.within(part, 0, func() {
			row[ordinal] = b.repeated(b.Generation(table, ordinal, part.Bound.(ast.Expr), functions.Volatile).Substitute(earlier), 1, 0)
		})
		earlier[logical.ColumnID(ordinal)] = row[ordinal]
	}
	return row
}

func (b *Binder) isGenerated(table *catalog.Object, ordinal int) bool {
	return b.Plan.Catalog.PartOf(table.ID, ordinal, catalog.Generation) != nil
}

func valueForGenerated(message, column string) *sqlerr.Error {
	return sqlerr.New(sqlerr.GeneratedAlways, message, column).WithDetail(`Column "%s" is a generated column.`, column)
}

// followAssignments completes an updated row, in place, with the columns that
// follow from the assigned ones, and returns the positions of both kinds.
func (b *Binder) followAssignments(from *fromItem, table *catalog.Object, old, row []Column, assigned []int) []int {
	stamps := slices.DeleteFunc(b.Plan.Catalog.Parts(table.ID, catalog.OnUpdate), func(stamp *catalog.Object) bool {
		return slices.Contains(assigned, stamp.Covers[0])
	})
	if len(stamps) > 0 && b.err == nil {
		b.computeOnce(from, row, assigned)
		changed := logical.Predicate(logical.OpOr, logical.Bool(false))
		for _, ordinal := range assigned {
			if !b.isGenerated(table, ordinal) {
				changed.Args = append(changed.Args, differs(old[ordinal].Expr, row[ordinal].Expr))
			}
		}
		for _, stamp := range stamps {
			ordinal := stamp.Covers[0]
			b.within(stamp, 0, func() {
				column := table.Columns[ordinal]
				row[ordinal].Expr = &logical.Expr{Op: logical.OpCase, Type: column.Type, Args: []*logical.Expr{changed, b.Default(stamp.Bound.(ast.Expr), column), old[ordinal].Expr}}
			})
			assigned = append(assigned, ordinal)
		}
	}
	generated := b.Generated(table)
	if generated == nil || b.err != nil {
		return assigned
	}
	b.computeOnce(from, row, assigned)
	values := map[logical.ColumnID]*logical.Expr{}
	for ordinal, column := range row {
		values[logical.ColumnID(ordinal)] = column.Expr
	}
	for ordinal, e := range generated {
		if b.isGenerated(table, ordinal) {
			row[ordinal].Expr, assigned = e.Substitute(values), append(assigned, ordinal)
		}
	}
	return assigned
}

// computeOnce makes some values of row columns of from, so that all who read a volatile one agree.
func (b *Binder) computeOnce(from *fromItem, row []Column, ordinals []int) {
	project := b.Plan.Keep(from.node, from.node.Output())
	for _, ordinal := range ordinals {
		row[ordinal].Expr = b.Plan.Read(b.Plan.Compute(project, row[ordinal].Name, row[ordinal].Expr))
	}
	from.node = project
}

// differs is true unless two values of one type are stored alike. It needs no equality of the type's.
func differs(before, after *logical.Expr) *logical.Expr {
	args, isBytes := []*logical.Expr{before, after}, before.Type.Kind.IsBytes()
	return logical.Call(&functions.Function{Name: "differs", Args: kindsOfArguments(args), Result: types.Bool, SeesNulls: true, Infallible: true, Kernel: func(c *functions.Call) {
		x, y := c.Args[0], c.Args[1]
		for _, selected := range c.Rows {
			var same bool
			switch row := int(selected); {
			case x.IsNull(row) || y.IsNull(row):
				same = x.IsNull(row) == y.IsNull(row)
			case isBytes:
				same = bytes.Equal(x.Bytes(row), y.Bytes(row))
			default:
				same = x.Words[row] == y.Words[row]
			}
			if c.Out.Words[selected] = 1; same {
				c.Out.Words[selected] = 0
			}
		}
	}}, args...)
}
