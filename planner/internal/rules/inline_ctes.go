package rules

import "github.com/freshet-db/freshet/planner/internal/logical"

// inlineCTEs puts a shared plan that has one reader in that reader's place, so
// that other rules can see through it.
func inlineCTEs(q *logical.Query) {
	plans, readers := q.SharedPlans()
	if len(plans) == 0 {
		return
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if ref, ok := node.(*logical.Ref); ok && readers[ref.Shared] == 1 && !ref.Shared.Fenced {
			return q.Rename(ref.Shared.Root, ref.Sources, ref.Columns)
		}
		return node
	})
}
