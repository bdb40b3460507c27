package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// searchColumns returns the columns that SEARCH and CYCLE add to a row of a
// recursion. Before has those of the row that it came from, or is nil in round zero.
func (b *Binder) searchColumns(definition ast.CTE, row []Column, before []*logical.Expr) (added []Column) {
	extend := func(step *logical.Expr) *logical.Expr {
		if before == nil {
			return buildArray(step.Type, []*logical.Expr{step})
		}
		return b.function("array_append", 0, []*logical.Expr{before[len(added)], step})
	}
	if s := definition.Search; s != nil && !s.BreadthFirst {
		added = append(added, Column{s.Set, extend(b.anonymousRow(b.listed(row, s.By, "search", s.Position())))})
	} else if s != nil {
		depth := logical.Constant(bigint, types.Value{})
		if before != nil {
			depth = b.operator("+", 0, b.selectField(before[0], 0), logical.Constant(bigint, types.Value{Word: 1}))
		}
		added = append(added, Column{s.Set, b.anonymousRow(append([]*logical.Expr{depth}, b.listed(row, s.By, "search", s.Position())...))})
	}
	if c := definition.Cycle; c != nil {
		step := b.anonymousRow(b.listed(row, c.By, "cycle", c.Position()))
		marks, t := b.alternatives(withoutColumns("CYCLE"), "CYCLE", []ast.Expr{c.Marked, c.Unmarked})
		mark := marks[1]
		if before != nil {
			seen := b.operator("@>", 0, before[len(added)+1], buildArray(step.Type, []*logical.Expr{step}))
			mark = &logical.Expr{Op: logical.OpCase, Type: t, Args: []*logical.Expr{seen, marks[0], marks[1]}}
		}
		added = append(added, Column{c.Set, mark})
		added = append(added, Column{c.Using, extend(step)})
	}
	for i, column := range added {
		if slices.ContainsFunc(slices.Concat(row, added[:i]), func(other Column) bool { return other.Name == column.Name }) {
			b.Failf(definition.Position(), sqlerr.SyntaxError, `column name "%s" of SEARCH or CYCLE is already used in the WITH query`, column.Name)
		}
	}
	return added
}

func (b *Binder) listed(row []Column, names []string, clause string, position int) (values []*logical.Expr) {
	for _, name := range names {
		i := slices.IndexFunc(row, func(column Column) bool { return column.Name == name })
		if i < 0 {
			return []*logical.Expr{b.Failf(position, sqlerr.SyntaxError, `%s column "%s" not in WITH query column list`, clause, name)}
		}
		values = append(values, row[i].Expr)
	}
	return values
}

// continueSearch completes a row of the recursive term, which is over project, and
// leaves out the rows that come from one that closed a cycle.
func (b *Binder) continueSearch(c *cte, project *logical.Project, row []Column) []Column {
	hidden := c.self.working.Columns[len(row):]
	if len(hidden) == 0 || b.err != nil {
		return row
	}
	if !b.carry(project.Input, c.self.working, hidden) {
		b.Failf(c.self.position, sqlerr.FeatureNotSupported,
			`with a SEARCH or CYCLE clause, the recursive reference to WITH query "%s" must be at the top level of its right-hand SELECT`, c.definition.Name)
	}
	before := make([]*logical.Expr, len(hidden))
	for i, id := range hidden {
		before[i] = b.Plan.Read(id)
	}
	if cycle := c.definition.Cycle; cycle != nil {
		open := b.operator("<>", cycle.Position(), before[len(before)-2], b.expr(withoutColumns("CYCLE"), cycle.Marked))
		project.Input = logical.Filtered(project.Input, []*logical.Expr{open})
	}
	return slices.Concat(row, b.searchColumns(c.definition, row, before))
}

// carry makes node give some columns of a leaf under it, and reports whether it could.
func (b *Binder) carry(node, leaf logical.Node, columns []logical.ColumnID) bool {
	if _, isUnion := node.(*logical.Union); isUnion || !slices.ContainsFunc(node.Inputs(), func(input *logical.Node) bool { return b.carry(*input, leaf, columns) }) {
		return node == leaf
	}
	switch n := node.(type) {
	case *logical.Project:
		for _, id := range columns {
			b.Plan.Compute(n, "", b.Plan.Read(id))
		}
	case *logical.Reduce:
		n.Keys = appendNew(n.Keys, columns...)
	}
	return true
}
