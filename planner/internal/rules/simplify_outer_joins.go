package rules

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// simplifyOuterJoins stops a join from padding rows with NULLs that a condition
// above it would reject.
func simplifyOuterJoins(q *logical.Query) {
	q.RewriteTrees(func(root logical.Node) logical.Node {
		rejectNulls(root, nil)
		return root
	})
}

// rejectNulls is told the columns in which a NULL makes a row of node useless.
func rejectNulls(node logical.Node, rejected logical.ColumnSet) {
	var below logical.ColumnSet
	switch n := node.(type) {
	case *logical.Filter:
		below = rejected.Union(logical.NullsRejected(n.Conditions...))
	case *logical.Project:
		for _, item := range n.Items {
			if rejected.Has(item.ID) {
				below = below.Union(item.Expr.NullIfAny())
			}
		}
	case *logical.Reduce:
		below = rejected.Intersection(logical.SetOf(n.Keys...))
	case *logical.Join:
		rejectNullsInJoin(n, rejected)
		return
	}
	for _, input := range node.Inputs() {
		rejectNulls(*input, below)
	}
}

func rejectNullsInJoin(n *logical.Join, rejected logical.ColumnSet) {
	keepsLeft := n.KeepsLeft() && !rejected.Intersects(outputSet(n.Right))
	keepsRight := n.KeepsRight() && !rejected.Intersects(outputSet(n.Left))
	// The join's own conditions discard rows only of a side that it does not keep.
	left := rejected.Union(logical.NullsRejected(n.Conditions...))
	right := left
	switch {
	case n.Kind == plan.Anti:
		left = rejected
	case keepsLeft && keepsRight:
		left, right = rejected, rejected
	case keepsLeft:
		n.Kind, left = plan.LeftOuter, rejected
	case keepsRight:
		n.Kind, right = plan.RightOuter, rejected
	case n.KeepsLeft() || n.KeepsRight():
		n.Kind = plan.Inner
	}
	rejectNulls(n.Left, left)
	rejectNulls(n.Right, right)
}
