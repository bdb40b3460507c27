package rules

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// limitRecursion ends a recursion of which only the first rows are read. Every
// round has a row, so a LIMIT needs no more rounds than rows.
func limitRecursion(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		top, ok := node.(*logical.TopK)
		if !ok || len(top.Keys) > 0 || len(top.Order) == 0 || top.Order[0].Descending || top.Limit == plan.NoLimit {
			return node
		}
		place, definition := underProjects(q, &top.Input)
		recursion, ok := (*place).(*logical.Recursion)
		if first := definition(top.Order[0].Column); ok && first != nil && first.Equal(q.Read(recursion.Round)) {
			recursion.Rounds = max(top.Offset+top.Limit, 1)
		}
		return node
	})
}
