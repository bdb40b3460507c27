package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// Recursion gives Columns and then Round. It is always the root of a Shared, so
// that it is never copied apart from the shared plans that read its Working.
//
// As bound, Step reads one round at a time. Package unnest makes it read them
// all, and adds the round to its sources and to the Working.
type Recursion struct {
	Base, Step Part
	Columns    []ColumnID
	Round      ColumnID
	Loop       *Loop
	Rounds     int64
}

// Loop ties a Recursion to its Working.
type Loop struct {
	Distinct bool
	Limit    plan.RecursionLimit
}

// Working is the rows of a Recursion, as its Step reads them.
type Working struct {
	Loop    *Loop
	Columns []ColumnID
}

// Output implements Node.
func (n *Recursion) Output() []ColumnID { return append(slices.Clip(n.Columns), n.Round) }

// Output implements Node.
func (n *Working) Output() []ColumnID { return n.Columns }

// Inputs implements Node.
func (n *Recursion) Inputs() []*Node { return []*Node{&n.Base.Input, &n.Step.Input} }

// Inputs implements Node.
func (*Working) Inputs() []*Node { return nil }

// IsWorking reports whether a node is the loop's Working.
func (l *Loop) IsWorking(node Node) bool {
	working, ok := node.(*Working)
	return ok && working.Loop == l
}
