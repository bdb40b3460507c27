package lower

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

func (l *Lowerer) window(n *logical.Window, schema plan.Schema) plan.Node {
	layout := n.Input.Output()
	window := &plan.Window{
		Schema: schema, Input: l.node(n.Input), Keys: positions(layout, n.Keys), Order: SortKeys(n.Order, layout), Ties: SortKeys(n.Ties, layout),
	}
	for _, call := range n.Calls {
		window.Calls = append(window.Calls, plan.WindowCall{WindowFunction: call.WindowFunction, Args: positions(layout, call.Args)})
	}
	if top, ok := window.Input.(*plan.TopK); ok && !l.frozen[top] && numbers(window, top) {
		window.Input, window.Limit = top.Input, top.Limit
	}
	return window
}

// numbers reports whether a window does nothing but number the rows of a short top-k, so that one operator can do both.
func numbers(window *plan.Window, top *plan.TopK) bool {
	const short = 128
	return len(window.Calls) == 1 && window.Calls[0].Func == plan.RowNumber && top.Limit > 0 && top.Limit <= short && top.Offset == 0 && !top.WithTies &&
		slices.Equal(window.Keys, top.Keys) && slices.Equal(slices.Concat(window.Order, window.Ties), top.Order)
}

func (l *Lowerer) orderedReduce(n *logical.OrderedReduce, schema plan.Schema) plan.Node {
	layout := n.Input.Output()
	reduce := &plan.OrderedReduce{Schema: schema, Input: l.node(n.Input), Keys: positions(layout, n.Keys), Order: SortKeys(n.Order, layout)}
	for _, call := range n.Calls {
		reduce.Calls = append(reduce.Calls, plan.OrderedCall{OrderedFunction: call.OrderedFunction, Args: positions(layout, call.Args)})
	}
	return reduce
}

func (l *Lowerer) threshold(n *logical.Threshold, schema plan.Schema) plan.Node {
	left, right := n.Input.Output(), n.Limits.Output()
	return &plan.Threshold{
		Schema: schema, Input: l.node(n.Input), Limits: l.node(n.Limits), Keys: joinKeys(n.Keys, left, right),
		Column: position(left, n.Column), Limit: position(right, n.Limit), Inequality: n.Inequality,
	}
}

func (l *Lowerer) asOfJoin(n *logical.AsOfJoin, schema plan.Schema) plan.Node {
	left, right := n.Left.Output(), n.Right.Output()
	return &plan.AsOfJoin{
		Schema: schema, Left: l.node(n.Left), Right: l.node(n.Right), Keys: joinKeys(n.Keys, left, right),
		Column: position(left, n.Column), Inequality: n.Inequality, Order: SortKeys(n.Order, right), Offset: n.Offset, Limit: n.Limit,
	}
}

func (l *Lowerer) sessions(n *logical.Sessions, schema plan.Schema) plan.Node {
	layout := n.Input.Output()
	return &plan.Sessions{
		Schema: schema, Input: l.node(n.Input), Keys: positions(layout, n.Keys),
		Time: position(layout, n.Time), Until: position(layout, n.Until), Aggregates: aggregates(n.Aggregates, layout),
	}
}
