package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// lateral makes an ordinary join of one whose right side reads its left.
func (u *unnester) lateral(n *logical.Join) {
	var parameters []logical.ColumnID
	var args []*logical.Expr
	for _, item := range n.Lateral {
		parameters, args = append(parameters, item.ID), append(args, item.Expr)
	}
	rows := &outerRows{unnester: u, node: n.Left}
	right := rows.evaluate(n.Right, parameters, args, nil)
	n.Left, n.Right, n.Keys, n.Lateral = rows.node, right.node, alike(right.outer, right.inner), nil
}

// isRowwise reports whether a plan only computes, filters and generates, from no table.
func isRowwise(node logical.Node) bool {
	switch n := node.(type) {
	case *logical.Project, *logical.Filter, *logical.Generate, *logical.Await:
		return isRowwise(*n.Inputs()[0])
	case *logical.Values:
		return len(n.Columns) == 0 && len(n.Rows) == 1
	}
	return false
}

// graft applies a plan that isRowwise to each row of left, which needs no state.
func (u *unnester) graft(node, left logical.Node, parameters []logical.Item) logical.Node {
	if len(node.Inputs()) == 0 {
		return left
	}
	node = logical.RewriteInputs(logical.Copy(node), func(input logical.Node) logical.Node { return u.graft(input, left, parameters) })
	for _, parameter := range parameters {
		logical.RewriteExpressions(node, func(e *logical.Expr) *logical.Expr {
			return substitute(e, []logical.ColumnID{parameter.ID}, func(int) *logical.Expr { return parameter.Expr })
		})
	}
	if project, ok := node.(*logical.Project); ok {
		project.Items = append(u.q.Keep(left, left.Output()).Items, project.Items...)
	}
	return node
}

// sink moves a harmless condition to the left side of a lateral join in node, and
// reports whether it did. No rule could do that later, when the side is shared.
func sink(condition *logical.Expr, node logical.Node) bool {
	n, ok := node.(*logical.Join)
	if !ok || n.KeepsRight() || !condition.Harmless() {
		return false
	}
	if len(n.Lateral) == 0 {
		return sink(condition, n.Left)
	}
	if !logical.ColumnsOf(condition).SubsetOf(logical.SetOf(n.Left.Output()...)) {
		return false
	}
	if filter, ok := n.Left.(*logical.Filter); ok {
		filter.Conditions = append(slices.Clip(filter.Conditions), condition)
	} else {
		n.Left = &logical.Filter{Input: n.Left, Conditions: []*logical.Expr{condition}}
	}
	return true
}

// join unnests the subqueries in ON. An outer join becomes the union of the inner
// join and of the rows that have no part in it.
func (u *unnester) join(n *logical.Join) logical.Node {
	if n.Kind == plan.Inner {
		return u.filter(&logical.Join{Left: n.Left, Right: n.Right, Keys: n.Keys}, n.Conditions)
	}
	if slices.ContainsFunc(n.Conditions, (*logical.Expr).Volatile) {
		u.refuseVolatile("beside a subquery in the condition of an outer join")
	}
	columns, deciding := n.Output(), logical.ColumnsOf(n.Conditions...)
	for _, key := range n.Keys {
		deciding.Add(key.Left, key.Right)
	}
	left, right := logical.Share(n.Left), logical.Share(n.Right)
	pairs := &logical.Shared{Root: u.filter(&logical.Join{Left: left, Right: right, Keys: n.Keys}, n.Conditions)}
	matched := u.q.NewRef(pairs)
	union := &logical.Union{Columns: columns, Parts: []logical.Part{{Input: matched, Sources: columnsFor(matched, columns)}}}
	if n.KeepsLeft() {
		union.Parts = append(union.Parts, u.unmatched(left, pairs, deciding, columns))
	}
	if n.KeepsRight() {
		union.Parts = append(union.Parts, u.unmatched(right, pairs, deciding, columns))
	}
	return union
}

// unmatched returns the rows of a side that are in none of the pairs, padded with
// NULLs to the given columns. Rows that agree on the deciding columns fare alike.
func (u *unnester) unmatched(side *logical.Ref, pairs *logical.Shared, deciding logical.ColumnSet, columns []logical.ColumnID) logical.Part {
	compared := deciding.Filter(side.Columns)
	all, matched := u.q.NewRef(side.Shared), u.q.NewRef(pairs)
	left, leftKeys := u.identify(all, columnsFor(all, compared))
	right, rightKeys := u.identify(matched, columnsFor(matched, compared))
	padded := &logical.Project{Input: &logical.Join{Kind: plan.Anti, Left: left, Right: right, Keys: alike(leftKeys, rightKeys)}}
	for _, id := range columns {
		value := logical.Constant(u.q.Column(id).Type, types.Null)
		if slices.Contains(side.Columns, id) {
			value = u.q.Read(all.ColumnFor(id))
		}
		u.define(padded, u.q.Column(id).Name, value)
	}
	return logical.Part{Input: padded, Sources: padded.Output()}
}

func columnsFor(ref *logical.Ref, sources []logical.ColumnID) []logical.ColumnID {
	ids := make([]logical.ColumnID, len(sources))
	for i, source := range sources {
		ids[i] = ref.ColumnFor(source)
	}
	return ids
}
