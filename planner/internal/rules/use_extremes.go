package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// useExtremes answers a semi or anti join on one inequality without its pairs: a
// row has a match exactly if it matches the least or the greatest value for its keys.
func useExtremes(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Join)
		if !ok || !n.FiltersLeft() || len(n.Conditions) != 1 || !n.Conditions[0].Harmless() {
			return node
		}
		ranges := rangesOf(n)
		if len(ranges) == 0 || logical.Derive(n.Right).Unique(equatedColumns(n.Keys)) {
			return node
		}
		r, columns := ranges[0], n.Output()
		extreme := logical.Aggregate{ID: q.NewColumn(logical.Column{Type: r.Right.Type}), Func: plan.Max, Arg: columnFor(q, &n.Right, r.Right)}
		if r.Greater {
			extreme.Func = plan.Min
		}
		limits := &logical.Reduce{Input: n.Right, Aggregates: []logical.Aggregate{extreme}}
		threshold := &logical.Threshold{
			Column: columnFor(q, &n.Left, r.Left), Limits: limits, Limit: extreme.ID, Inequality: r.Inequality,
			Result: q.NewColumn(logical.Column{Type: types.Of(types.Bool)}),
		}
		threshold.Input = n.Left
		for _, key := range n.Keys {
			if !key.NullsMatch {
				limits.Input = logical.Filtered(limits.Input, []*logical.Expr{logical.IsNotNull(q.Read(key.Right))})
			}
			if key.NullsMatch = true; !slices.Contains(limits.Keys, key.Right) {
				limits.Keys = append(limits.Keys, key.Right)
			}
			threshold.Keys = append(threshold.Keys, key)
		}
		kept := q.Read(threshold.Result)
		if n.Kind == plan.Anti {
			kept = logical.IsNotTrue(kept)
		}
		return q.Keep(logical.Filtered(threshold, []*logical.Expr{kept}), columns)
	})
}
