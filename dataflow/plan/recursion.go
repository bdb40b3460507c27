package plan

// Recursion gives the rows of each round, followed by its number as a bigint.
// Round 0 is Base. Round n+1 is the rows of Step whose last column is n, which
// Step must derive from the rows of Working whose last column is n, and no others.
type Recursion struct {
	Schema
	Base, Step Node
	Working    *Working
	// Distinct leaves out of each round the repeats, and the rows of earlier rounds.
	Distinct bool
	// Rounds, unless it is zero, leaves out all but so many.
	Rounds int64
	Limit  RecursionLimit
}

// RecursionLimit is the size past which a Recursion is an error.
type RecursionLimit struct {
	Rounds int64
	// Bytes counts each copy of a row as its packed size plus RowOverhead.
	Bytes int64
}

// RowOverhead is what a RecursionLimit charges for a row besides its values.
const RowOverhead = 32

// Working is the output of the Recursion that names it, as its Step reads it.
type Working struct{ Schema }

// Inputs implements Node.
func (n *Recursion) Inputs() []Node { return []Node{n.Base, n.Step} }

// Inputs implements Node.
func (*Working) Inputs() []Node { return nil }
