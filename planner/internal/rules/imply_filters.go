package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// implyFilters filters an input of some inner joins by what an OR among their
// conditions asks of it in every arm: (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)
// gives a the filter a.x = 1 OR a.x = 3. The OR itself stays.
func implyFilters(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if n, ok := node.(*logical.Join); ok && n.Kind == plan.Inner {
			for _, e := range n.Conditions {
				if e.Op == logical.OpOr {
					imply(n, armsOf(e))
				}
			}
		}
		return node
	})
}

func imply(n *logical.Join, arms [][]*logical.Expr) {
	for _, input := range n.Inputs() {
		if join, ok := (*input).(*logical.Join); ok && join.Kind == plan.Inner {
			imply(join, arms)
		} else if implied := impliedFor(outputSet(*input), arms); implied != nil {
			*input = logical.Filtered(*input, []*logical.Expr{implied})
		}
	}
}

// impliedFor returns a condition on some columns that is true if any arm is, or nil.
func impliedFor(columns logical.ColumnSet, arms [][]*logical.Expr) *logical.Expr {
	var own [][]*logical.Expr
	for _, arm := range arms {
		arm = slices.DeleteFunc(slices.Clone(arm), func(term *logical.Expr) bool {
			read := logical.ColumnsOf(term)
			return read.Empty() || !read.SubsetOf(columns) || !term.Harmless()
		})
		if len(arm) == 0 {
			return nil
		}
		own = append(own, arm)
	}
	return disjunction(own)
}
