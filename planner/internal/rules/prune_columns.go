package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// pruneColumns drops each column as soon as nothing above needs it. A shared
// plan keeps what any of its readers needs.
func pruneColumns(q *logical.Query) {
	plans, _ := q.SharedPlans()
	p := pruner{q: q}
	if len(plans) > 0 {
		p.sharedNeeds = map[*logical.Shared]logical.ColumnSet{}
	}
	q.Root = p.prune(q.Root, logical.SetOf(q.Output...))
	for _, shared := range slices.Backward(plans) {
		shared.Root = p.prune(shared.Root, p.sharedNeeds[shared])
	}
}

type pruner struct {
	q           *logical.Query
	sharedNeeds map[*logical.Shared]logical.ColumnSet
}

// prune returns node with only those of its columns that are needed.
func (p *pruner) prune(node logical.Node, needed logical.ColumnSet) logical.Node {
	below := needed
	switch n := node.(type) {
	case *logical.Values:
		for i, row := range n.Rows {
			n.Rows[i] = parallel(row, n.Columns, needed)
		}
		n.Columns = needed.Filter(n.Columns)
	case *logical.Scan:
		n.Ordinals, n.Columns = parallel(n.Ordinals, n.Columns, needed), needed.Filter(n.Columns)
	case *logical.Ref:
		n.Sources, n.Columns = parallel(n.Sources, n.Columns, needed), needed.Filter(n.Columns)
		p.sharedNeeds[n.Shared] = p.sharedNeeds[n.Shared].Union(logical.SetOf(n.Sources...))
	case *logical.Filter:
		below = needed.Union(logical.ColumnsOf(n.Conditions...))
	case *logical.Project:
		n.Items, below = slices.DeleteFunc(n.Items, func(item logical.Item) bool { return !needed.Has(item.ID) }), nil
		for _, item := range n.Items {
			below = below.Union(logical.ColumnsOf(item.Expr))
		}
	case *logical.Join:
		below = needed.Union(logical.ColumnsOf(n.Conditions...))
		for _, key := range n.Keys {
			below.Add(key.Left, key.Right)
		}
	case *logical.Reduce:
		n.Aggregates = slices.DeleteFunc(n.Aggregates, func(a logical.Aggregate) bool { return !needed.Has(a.ID) })
		below = logical.SetOf(n.Keys...)
		for _, a := range n.Aggregates {
			if a.Func != plan.CountRows {
				below.Add(a.Arg)
			}
		}
	case *logical.TopK:
		below = needed.Union(logical.SetOf(n.Keys...))
		for _, key := range n.Order {
			below.Add(key.Column)
		}
	case *logical.Repeat:
		below = needed.Union(logical.SetOf(n.Count))
	case *logical.Union:
		for i, part := range n.Parts {
			sources := parallel(part.Sources, n.Columns, needed)
			n.Parts[i] = logical.Part{Input: p.prune(part.Input, logical.SetOf(sources...)), Sources: sources}
		}
		n.Columns = needed.Filter(n.Columns)
		return n
	}
	logical.RewriteInputs(node, func(input logical.Node) logical.Node { return p.prune(input, below) })
	if output := node.Output(); !logical.SetOf(output...).SubsetOf(needed) {
		return p.q.Keep(node, needed.Filter(output))
	}
	return node
}

// parallel returns the elements of list that stand for the needed ones of ids.
func parallel[T any](list []T, ids []logical.ColumnID, needed logical.ColumnSet) []T {
	kept := make([]T, 0, len(list))
	for i, id := range ids {
		if needed.Has(id) {
			kept = append(kept, list[i])
		}
	}
	return kept
}
