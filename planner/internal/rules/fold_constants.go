package rules

import "github.com/freshet-db/freshet/planner/internal/logical"

// foldConstants computes immutable calls on constants, drops conditions that are
// always true, and drops what lies under one that never is. A call that fails
// is left to fail when a row reaches it.
func foldConstants(q *logical.Query) {
	var folder logical.Folder
	q.RewriteNodes(func(node logical.Node) logical.Node {
		switch n := node.(type) {
		case *logical.Values:
			for _, row := range n.Rows {
				for i, e := range row {
					row[i] = folder.Fold(e)
				}
			}
		case *logical.Project:
			for i, item := range n.Items {
				n.Items[i].Expr = folder.Fold(item.Expr)
			}
		case *logical.Filter:
			conditions, possible := foldConditions(&folder, n.Conditions)
			if !possible {
				return &logical.Values{Columns: n.Output()}
			}
			return logical.Filtered(n.Input, conditions)
		case *logical.Join:
			n.Conditions, _ = foldConditions(&folder, n.Conditions)
		}
		return node
	})
}

// foldConditions also reports whether any row could pass.
func foldConditions(folder *logical.Folder, conditions []*logical.Expr) (folded []*logical.Expr, possible bool) {
	for _, condition := range conditions {
		switch e := folder.Fold(condition); {
		case e.IsTrue():
		case e.Op == logical.OpConstant:
			return []*logical.Expr{logical.Bool(false)}, false
		default:
			folded = append(folded, e.Conjuncts()...)
		}
	}
	return folded, true
}
