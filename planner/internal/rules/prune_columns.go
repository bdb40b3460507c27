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
		below = below.Union(equatedColumns(n.Keys))
	case *logical.Reduce:
		below = pruneAggregates(&n.Aggregates, needed, n.Keys)
	case *logical.Sessions:
		below = pruneAggregates(&n.Aggregates, needed, append(slices.Clip(n.Keys), n.Time, n.Until))
	case *logical.TopK:
		below = needed.Union(arranging(n.Keys, n.Order))
	case *logical.Window:
		if n.Calls = slices.DeleteFunc(n.Calls, func(call logical.WindowCall) bool { return !needed.Has(call.ID) }); len(n.Calls) == 0 {
			return p.prune(n.Input, needed)
		}
		below = needed.Union(arranging(n.Keys, slices.Concat(n.Order, n.Ties)))
		for _, call := range n.Calls {
			below.Add(call.Args...)
		}
	case *logical.OrderedReduce:
		n.Calls = slices.DeleteFunc(n.Calls, func(call logical.OrderedCall) bool { return !needed.Has(call.ID) })
		below = arranging(n.Keys, n.Order)
		for _, call := range n.Calls {
			below.Add(call.Args...)
		}
	case *logical.Threshold:
		if !needed.Has(n.Result) {
			return p.prune(n.Input, needed)
		}
		below = needed.Union(equatedColumns(n.Keys)).Union(logical.SetOf(n.Column, n.Limit))
	case *logical.AsOfJoin:
		below = needed.Union(equatedColumns(n.Keys)).Union(arranging([]logical.ColumnID{n.Column}, n.Order))
	case *logical.NearestJoin:
		below = needed.Union(equatedColumns(n.Keys)).Union(logical.ColumnsOf(n.Conditions...)).Union(arranging([]logical.ColumnID{n.LeftVector, n.RightVector}, n.Ties))
	case *logical.Await:
		if !needed.Has(n.Result) {
			return p.prune(n.Input, needed)
		}
		below = needed.Union(logical.SetOf(n.Request))
	case *logical.Generate:
		below = slices.Clone(needed)
		for _, set := range n.Sets {
			below.Add(set.Args...)
		}
	case *logical.Recursion:
		below = logical.SetOf(slices.Concat(n.Base.Sources, n.Step.Sources)...)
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

// pruneAggregates returns the columns that the needed aggregates read, and the given ones.
func pruneAggregates(aggregates *[]logical.Aggregate, needed logical.ColumnSet, read []logical.ColumnID) logical.ColumnSet {
	*aggregates = slices.DeleteFunc(*aggregates, func(a logical.Aggregate) bool { return !needed.Has(a.ID) })
	columns := logical.SetOf(read...)
	for _, a := range *aggregates {
		if a.Func != plan.CountRows {
			columns.Add(a.Arg)
		}
	}
	return columns
}

func arranging(keys []logical.ColumnID, order []logical.SortKey) logical.ColumnSet {
	return logical.SetOf(slices.Concat(keys, logical.SortColumns(order))...)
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
