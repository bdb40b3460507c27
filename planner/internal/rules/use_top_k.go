package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// useTopK numbers only the first rows of each partition when a filter on
// row_number() or rank() keeps no others, so that a change among the rest does
// not number them all again.
func useTopK(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		filter, ok := node.(*logical.Filter)
		if !ok {
			return node
		}
		window, ok := filter.Input.(*logical.Window)
		if !ok || slices.ContainsFunc(window.Calls, readsLaterRows) {
			return node
		}
		for i, condition := range filter.Conditions {
			column, limit, exact := upperLimit(condition)
			call := slices.IndexFunc(window.Calls, func(call logical.WindowCall) bool { return call.ID == column && call.Func <= plan.Rank })
			if limit <= 0 || call < 0 {
				continue
			}
			top := &logical.TopK{Input: window.Input, Keys: window.Keys, Order: window.Order, Limit: limit, WithTies: window.Calls[call].Func == plan.Rank}
			if window.Input = top; !top.WithTies {
				top.Order = slices.Concat(window.Order, window.Ties)
			}
			if exact {
				return logical.Filtered(window, slices.Delete(slices.Clone(filter.Conditions), i, i+1))
			}
			break
		}
		return node
	})
}

func readsLaterRows(call logical.WindowCall) bool {
	if end := call.Frame.End; call.Func >= plan.LastValue {
		return call.Frame.Unit != plan.Rows || end.Unbounded || end.Offset > 0
	}
	return call.Func > plan.DenseRank && (call.Func != plan.Lag || !call.Fixed || call.Distance < 0)
}

// upperLimit returns the greatest value that a condition allows a column of
// positive integers, or zero, and whether it allows every value up to that.
func upperLimit(e *logical.Expr) (column logical.ColumnID, limit int64, exact bool) {
	left, right, inequality, ordered := e.Inequality()
	if !ordered {
		var equated bool
		if left, right, equated = e.Equality(); !equated {
			return 0, 0, false
		}
	}
	if left.Op == logical.OpConstant {
		left, right, inequality = right, left, inequality.Reversed()
	}
	if left.Op != logical.OpColumn || right.Op != logical.OpConstant || right.IsNull() || !right.Type.Kind.IsInteger() || ordered && inequality.Greater {
		return 0, 0, false
	}
	if limit = max(right.Value.Word, 0); inequality.Strict {
		limit--
	}
	return left.Column, limit, ordered || limit == 1
}
