package logical

import (
	"slices"

	"github.com/freshet-db/freshet/sql/functions"
)

// Generate adds a column to its input for each set, and then Ordinal.
type Generate struct {
	Input   Node
	Sets    []SetCall
	Ordinal ColumnID
}

// SetCall computes the column ID.
type SetCall struct {
	ID       ColumnID
	Function *functions.Function
	Args     []ColumnID
}

// Output implements Node.
func (n *Generate) Output() []ColumnID {
	ids := slices.Clone(n.Input.Output())
	for _, set := range n.Sets {
		ids = append(ids, set.ID)
	}
	return append(ids, n.Ordinal)
}

// Inputs implements Node.
func (n *Generate) Inputs() []*Node { return []*Node{&n.Input} }

// ReturnsSet reports whether e itself is a call of a set-returning function.
func (e *Expr) ReturnsSet() bool { return e.Op == OpCall && e.Function.Generate != nil }
