package plan

import "github.com/freshet-db/freshet/sql/functions"

// Generate gives each row of its input once for each value of its longest set,
// followed by that value of each set, or NULL, and then by its number from 1.
type Generate struct {
	Schema
	Input Node
	Sets  []SetCall
}

// SetCall applies a function that has a Generate to input columns.
type SetCall struct {
	Function *functions.Function
	Args     []int
}

// Inputs implements Node.
func (n *Generate) Inputs() []Node { return []Node{n.Input} }
