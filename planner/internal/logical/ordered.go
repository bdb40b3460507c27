package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// Window adds a column to its input for each call.
type Window struct {
	Input       Node
	Keys        []ColumnID
	Order, Ties []SortKey
	Calls       []WindowCall
}

// WindowCall computes the column ID.
type WindowCall struct {
	ID ColumnID
	plan.WindowFunction
	Args []ColumnID
}

// OrderedReduce gives its keys, which keep their ids, and then its calls.
type OrderedReduce struct {
	Input Node
	Keys  []ColumnID
	Order []SortKey
	Calls []OrderedCall
}

// OrderedCall computes the column ID.
type OrderedCall struct {
	ID ColumnID
	plan.OrderedFunction
	Args []ColumnID
}

// Threshold adds the column Result to its input.
type Threshold struct {
	Input, Limits         Node
	Keys                  []JoinKey
	Column, Limit, Result ColumnID
	plan.Inequality
}

// AsOfJoin gives the columns of both inputs.
type AsOfJoin struct {
	Left, Right Node
	Keys        []JoinKey
	Column      ColumnID
	plan.Inequality
	Order         []SortKey
	Offset, Limit int64
}

// Sessions gives, once Grouped, its keys, Start, Last, End and its aggregates.
// Until then it gives each row of its input with Start and End.
type Sessions struct {
	Input            Node
	Keys             []ColumnID
	Time, Until      ColumnID
	Start, Last, End ColumnID
	Grouped          bool
	Aggregates       []Aggregate
}

// Output implements Node.
func (n *Window) Output() []ColumnID {
	ids := slices.Clone(n.Input.Output())
	for _, call := range n.Calls {
		ids = append(ids, call.ID)
	}
	return ids
}

// Output implements Node.
func (n *OrderedReduce) Output() []ColumnID {
	ids := slices.Clone(n.Keys)
	for _, call := range n.Calls {
		ids = append(ids, call.ID)
	}
	return ids
}

// Output implements Node.
func (n *Threshold) Output() []ColumnID { return append(slices.Clip(n.Input.Output()), n.Result) }

// Output implements Node.
func (n *AsOfJoin) Output() []ColumnID { return slices.Concat(n.Left.Output(), n.Right.Output()) }

// Output implements Node.
func (n *Sessions) Output() []ColumnID {
	if !n.Grouped {
		return append(slices.Clip(n.Input.Output()), n.Start, n.End)
	}
	ids := append(slices.Clip(n.Keys), n.Start, n.Last, n.End)
	for _, aggregate := range n.Aggregates {
		ids = append(ids, aggregate.ID)
	}
	return ids
}

// Inputs implements Node.
func (n *Window) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *OrderedReduce) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *Threshold) Inputs() []*Node { return []*Node{&n.Input, &n.Limits} }

// Inputs implements Node.
func (n *AsOfJoin) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Inputs implements Node.
func (n *Sessions) Inputs() []*Node { return []*Node{&n.Input} }

// GroupKeys returns the place of the keys of a node with one input that works on
// each group of rows apart. For other nodes it is nil.
func GroupKeys(node Node) *[]ColumnID {
	switch n := node.(type) {
	case *Reduce:
		return &n.Keys
	case *TopK:
		return &n.Keys
	case *Window:
		return &n.Keys
	case *OrderedReduce:
		return &n.Keys
	case *Sessions:
		return &n.Keys
	}
	return nil
}

// SortColumns returns the column of each key.
func SortColumns(order []SortKey) []ColumnID {
	ids := make([]ColumnID, len(order))
	for i, key := range order {
		ids[i] = key.Column
	}
	return ids
}
