package plan

import "github.com/freshet-db/freshet/sql/functions"

// OrderedReduce gives, for each group that has rows, its keys and then aggregates
// that read those rows in order. Ties break by whole-row order.
type OrderedReduce struct {
	Schema
	Input  Node
	Keys   []int
	Order  []SortKey
	Calls  []OrderedCall
	Forget Horizon
}

// OrderedCall applies an aggregate to input columns.
type OrderedCall struct {
	OrderedFunction
	Args []int
}

// OrderedFunction is a fold or, without one, a percentile. A percentile takes a
// value that is never NULL, and a fraction or an array of them that is the same
// throughout a group.
type OrderedFunction struct {
	Fold *functions.Function
	// Continuous interpolates between two values, of double precision or interval.
	Continuous bool
}

// Threshold gives each row of Input, and then whether its Column stands in the
// inequality to the Limit of the one row of Limits that has its keys. That is
// NULL if either value is, or there is no such row.
type Threshold struct {
	Schema
	Input, Limits Node
	// Keys count NULLs as equal.
	Keys          []JoinKey
	Column, Limit int
	Inequality
	// Rises says that there are no Keys, and that the limit follows the clock: it never
	// falls by more than Slack, which counts microseconds or, for a date, days.
	Rises bool
	Slack int64
}

// AsOfJoin pairs each left row with Limit right rows, after the first Offset, in
// Order. It considers those with equal keys whose first Order column stands in the
// inequality to the left row's Column; that order runs from the nearest outward.
// Its output is the columns of both inputs.
type AsOfJoin struct {
	Schema
	Left, Right Node
	Keys        []JoinKey
	Column      int
	Inequality
	Order         []SortKey
	Offset, Limit int64
	// Forget is on Column, holds for the right rows too, and needs an Order that descends.
	Forget Horizon
}

// Sessions divides the rows with equal Keys, in order of Time, wherever one's Time
// is not before the Until of the one before it. Neither is NULL, and equal times
// have one Until, which is later. For each part it gives the keys, the first
// Time, the last Time, the last Until, and the aggregates.
type Sessions struct {
	Schema
	Input       Node
	Keys        []int
	Time, Until int
	Aggregates  []Aggregate
	// Forget is on Time.
	Forget Horizon
}

// Inputs implements Node.
func (n *OrderedReduce) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Threshold) Inputs() []Node { return []Node{n.Input, n.Limits} }

// Inputs implements Node.
func (n *AsOfJoin) Inputs() []Node { return []Node{n.Left, n.Right} }

// Inputs implements Node.
func (n *Sessions) Inputs() []Node { return []Node{n.Input} }
