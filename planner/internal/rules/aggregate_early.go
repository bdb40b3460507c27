package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// leastReduction is the rows for each group at which adding them up before a join pays.
const leastReduction = 3

// aggregateEarly computes counts and exact sums of one input of some joins beneath
// them, by the columns that they and the grouping read of it, and then adds up those parts.
func aggregateEarly(q *logical.Query) {
	e := estimate.New(q)
	if e == nil {
		return
	}
	shared := slices.Concat(sharableReaders(q)...)
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Reduce)
		if !ok || len(n.Aggregates) == 0 {
			return node
		}
		a := &earlyAggregation{q: q, estimator: e, shared: shared, reduce: n}
		if a.project, ok = n.Input.(*logical.Project); !ok {
			a.project = q.Keep(n.Input, n.Input.Output())
		}
		a.definitions = a.project.Definitions()
		var grouped logical.ColumnSet
		for _, key := range n.Keys {
			grouped = grouped.Union(logical.ColumnsOf(a.definitions[key]))
		}
		if a.search(a.project.Input, grouped, false); a.place == nil {
			return node
		}
		return a.rewrite()
	})
}

// earlyAggregation is a Reduce over a Project over joins.
type earlyAggregation struct {
	q           *logical.Query
	estimator   *estimate.Estimator
	shared      []tableReader
	reduce      *logical.Reduce
	project     *logical.Project
	definitions map[logical.ColumnID]*logical.Expr

	// The rest is the best input so far: its keys, the rows that they save, and whether an outer join pads it.
	place  *logical.Node
	keys   []logical.ColumnID
	saved  float64
	padded bool
}

// search tries the inputs of the joins at the top of node. Those above it read the needed columns.
func (a *earlyAggregation) search(node logical.Node, needed logical.ColumnSet, padded bool) {
	n, ok := node.(*logical.Join)
	if !ok {
		return
	}
	needed = needed.Union(equatedColumns(n.Keys)).Union(logical.ColumnsOf(n.Conditions...))
	for side, place := range n.Inputs() {
		padded := padded || [2]bool{n.KeepsRight(), n.KeepsLeft()}[side]
		if side == 1 && n.FiltersLeft() || !a.canAddUp(outputSet(*place), padded) {
			continue
		}
		keys, rows := needed.Filter((*place).Output()), a.estimator.Rows(*place)
		// A group shows only one of the forms that its key has, as 1.0 and 1.00 are.
		exact := !slices.ContainsFunc(keys, func(id logical.ColumnID) bool { return !a.q.Column(id).Type.Kind.KeyIsExact() })
		if len(keys) > 0 && exact && !a.isArrangedAnyway(n, side) {
			if groups := a.estimator.Groups(keys, rows); groups*leastReduction <= rows && rows-groups > a.saved {
				a.place, a.keys, a.saved, a.padded = place, keys, rows-groups, padded
			}
		}
		a.search(*place, needed, padded)
	}
}

// canAddUp reports whether every aggregate can be computed in parts, from all rows of an input with some columns.
func (a *earlyAggregation) canAddUp(columns logical.ColumnSet, padded bool) bool {
	return !slices.ContainsFunc(a.reduce.Aggregates, func(call logical.Aggregate) bool {
		if call.Func == plan.CountRows {
			return false
		}
		arg := a.definitions[call.Arg]
		adds := call.Func == plan.Count || call.Func == plan.Sum && (arg.Type.Kind.IsInteger() || arg.Type.Kind == types.Numeric)
		return !adds || !arg.Harmless() || !logical.ColumnsOf(arg).SubsetOf(columns) || padded && arg.NullIfAny().Empty()
	})
}

func (a *earlyAggregation) isArrangedAnyway(n *logical.Join, side int) bool {
	t := asTableInput(a.q, *n.Inputs()[side])
	return t != nil && len(t.conditions) == 0 && (t.keptKey(a.q, keyColumns(n, side)) != nil ||
		slices.ContainsFunc(a.shared, func(r tableReader) bool { return r.join == n && r.side == side }))
}

func (a *earlyAggregation) rewrite() logical.Node {
	q, n := a.q, a.reduce
	args := q.Keep(*a.place, a.keys)
	parts := &logical.Reduce{Input: args, Keys: a.keys}
	*a.place = parts
	joined := &logical.Project{Input: a.project.Input}
	for _, key := range n.Keys {
		joined.Items = append(joined.Items, logical.Item{ID: key, Expr: a.definitions[key]})
	}
	totals := &logical.Reduce{Input: joined, Keys: n.Keys}
	result := q.Keep(totals, n.Keys)
	onePartEach := len(n.Keys) > 0 && logical.Derive(joined).Unique(logical.SetOf(n.Keys...))
	if onePartEach {
		result.Input = joined
	}
	for _, call := range n.Aggregates {
		column := *q.Column(call.ID)
		part := logical.Aggregate{ID: q.NewColumn(column), Func: call.Func}
		if call.Func != plan.CountRows {
			part.Arg = q.Compute(args, "", a.definitions[call.Arg])
		}
		parts.Aggregates = append(parts.Aggregates, part)
		value := q.Read(part.ID)
		if call.Func == plan.CountRows && a.padded {
			value = orElse(value, 1)
		}
		if value = q.Read(q.Compute(joined, column.Name, value)); !onePartEach {
			total := q.NewColumn(logical.Column{Name: column.Name, Type: types.Of(types.Numeric)})
			totals.Aggregates = append(totals.Aggregates, logical.Aggregate{ID: total, Func: plan.Sum, Arg: value.Column})
			value = logical.Cast(q.Read(total), column.Type)
		}
		if call.Func != plan.Sum {
			value = orElse(value, 0)
		}
		result.Items = append(result.Items, logical.Item{ID: call.ID, Expr: value})
	}
	return result
}

// orElse returns a count, or a fixed one in place of NULL.
func orElse(count *logical.Expr, otherwise int64) *logical.Expr {
	return &logical.Expr{Op: logical.OpCoalesce, Type: count.Type, Args: []*logical.Expr{count, logical.Constant(count.Type, types.Value{Word: otherwise})}}
}
