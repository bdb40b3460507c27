package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// matching binds the rows of table that an UPDATE or DELETE picks, once for each
// row of others that they match. The table comes first in the scope.
func (b *Binder) matching(table *catalog.Object, alias ast.Alias, others []ast.TableExpr, where ast.Expr) fromItem {
	from := b.aliased(b.readObject(table, 0), table.Name, alias, table)
	b.guardReads(from.scope)
	if len(others) > 0 {
		other := b.fromClause(others)
		from = fromItem{node: &logical.Join{Left: from.node, Right: other.node}, scope: b.combine(from.scope, other.scope)}
	}
	return b.filtered(from, where)
}

func (b *Binder) filtered(from fromItem, where ast.Expr) fromItem {
	from.node = logical.Filtered(from.node, b.conditions(context{scope: from.scope, clause: "WHERE"}, where, "WHERE"))
	return from
}

// Delete binds the rows to remove from table, with the columns of RETURNING after its own.
func (b *Binder) Delete(table *catalog.Object, n *ast.Delete) *Relation {
	b.with(n.With)
	from := b.matching(table, n.Table.Alias, n.Using, n.Where)
	old := from.scope.columns[:len(table.Columns)]
	if len(n.Returning) == 0 {
		return &Relation{Node: from.node, Columns: old}
	}
	return b.computed(from.node, slices.Concat(old, b.returning(from.scope, n.Returning)))
}

// Update binds, for each row to change, the old columns, the new ones and those
// of RETURNING. It also returns the positions of those that are assigned.
func (b *Binder) Update(table *catalog.Object, n *ast.Update) (r *Relation, assigned []int) {
	b.with(n.With)
	from := b.matching(table, n.Table.Alias, n.From, n.Where)
	width := len(table.Columns)
	old, others := from.scope.columns[:width], from.scope.columns[width:]
	row, assigned := b.assignments(&from, table, old, n.Set)
	if len(n.Returning) == 0 || b.err != nil {
		return b.computed(from.node, slices.Concat(old, row)), assigned
	}
	updated := b.Plan.Keep(from.node, from.node.Output())
	for i, column := range row {
		row[i].Expr = b.Plan.Read(b.Plan.Compute(updated, column.Name, column.Expr))
	}
	after := &scope{tables: slices.Clone(from.scope.tables), columns: slices.Concat(row, others)}
	after.tables[0].columns = row
	return b.computed(updated, slices.Concat(old, row, b.returning(after, n.Returning))), assigned
}

// assignments binds a SET list over from, which it may extend, and returns the new row.
func (b *Binder) assignments(from *fromItem, table *catalog.Object, old []Column, list []ast.Assignment) (row []Column, assigned []int) {
	row = slices.Clone(old)
	c := context{scope: from.scope, clause: "UPDATE"}
	var rest []Column
	for i, assignment := range list {
		ordinal := b.Ordinal(table, assignment.Column)
		// Several parts of a column may be assigned, one after another.
		clashes := func(other ast.Assignment) bool {
			return other.Column.Name == assignment.Column.Name && (other.Indexes == nil || assignment.Indexes == nil)
		}
		if slices.ContainsFunc(list[:i], clashes) {
			b.Failf(0, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, assignment.Column.Name)
		}
		if assignment.Row != nil && len(rest) == 0 {
			rest = b.assignedRow(from, list[i:])
		}
		if b.err != nil {
			return row, nil
		}
		if !slices.Contains(assigned, ordinal) {
			assigned = append(assigned, ordinal)
		}
		var value *logical.Expr
		switch _, isDefault := assignment.Value.(*ast.Default); {
		case !isDefault && b.isGenerated(table, ordinal):
			value = b.Fail(0, valueForGenerated(`column "%s" can only be updated to DEFAULT`, assignment.Column.Name))
		case assignment.Indexes != nil && (isDefault || assignment.Row != nil):
			value = b.Fail(assignment.Column.Position(), sqlerr.Unsupported("assigning DEFAULT or a subquery's row to an element"))
		case assignment.Indexes != nil:
			value = b.assignPart(c, row[ordinal].Expr, assignment)
		case isDefault:
			row[ordinal].Expr = b.DefaultOf(table, ordinal)
			continue
		case b.identity(table, ordinal) == ast.Always:
			value = b.Fail(0, generatedAlways(`column "%s" can only be updated to DEFAULT`, assignment.Column.Name))
		case assignment.Row != nil:
			value, rest = b.assign(rest[0].Expr, table.Columns[ordinal], "expression", assignment.Row.Position()), rest[1:]
		default:
			value = b.assign(b.expr(c, forColumn(assignment.Value, table.Columns[ordinal])), table.Columns[ordinal], "expression", start(assignment.Value))
		}
		row[ordinal].Expr = b.Counted(table, ordinal, value, false)
	}
	return row, b.followAssignments(from, table, old, row, assigned)
}

// assignedRow joins from to the query that the first assignments share, so that
// all of their values come from one row, and returns its columns.
func (b *Binder) assignedRow(from *fromItem, list []ast.Assignment) []Column {
	n, width := list[0].Row, 1
	for width < len(list) && list[width].Row == n {
		width++
	}
	// This scalar subquery is there for the error that it raises on a second row.
	atMostOne := b.scalarSubquery(context{scope: from.scope, clause: "UPDATE"}, &ast.ScalarSubquery{At: n.At, Query: &ast.Query{Body: &ast.Select{
		Targets: []ast.Target{{Expr: &ast.Literal{Kind: ast.BoolLiteral, Text: "true"}}},
		From:    []ast.TableExpr{&ast.Subquery{Query: n.Query}},
	}}})
	from.node = logical.Filtered(from.node, []*logical.Expr{logical.Predicate(logical.OpCoalesce, atMostOne, logical.Bool(true))})
	values, lateral := b.itemAfter(*from, &ast.Subquery{Query: n.Query, Lateral: true})
	from.node = &logical.Join{Kind: plan.LeftOuter, Left: from.node, Right: values.node, Lateral: lateral}
	if len(values.scope.columns) != width {
		b.Failf(n.Position(), sqlerr.SyntaxError, "number of columns does not match number of values")
	}
	return values.scope.columns
}
