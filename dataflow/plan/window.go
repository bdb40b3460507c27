package plan

import "github.com/freshet-db/freshet/sql/functions"

// Window gives each row of its input, and then the value of each call among the
// rows with its Keys. Rows that Order ties are peers, and follow Ties and then
// whole-row order.
type Window struct {
	Schema
	Input       Node
	Keys        []int
	Order, Ties []SortKey
	Calls       []WindowCall
	Forget      Horizon
	// Limit, if it is set, keeps only so many first rows of each partition. The one call is then RowNumber.
	Limit int64
}

// WindowCall applies a function to input columns: its own arguments, and then
// any that its filter and frame name.
type WindowCall struct {
	WindowFunction
	Args []int
}

// WindowFunc names a window function.
type WindowFunc uint8

// The window functions, with their arguments. Those from LastValue on read their frame.
const (
	RowNumber WindowFunc = iota
	Rank
	DenseRank
	PercentRank
	CumeDist
	Ntile      // buckets
	Lag        // value, distance, default
	Lead       // value, distance, default
	LastValue  // value
	NthValue   // value, n
	Aggregated // that of Aggregate, if it has one
	Folded     // those of Fold, then a boolean that is true for the rows to fold
)

// WindowFunction is a window function apart from its arguments.
type WindowFunction struct {
	Func      WindowFunc
	Aggregate AggregateFunc
	Fold      *functions.Function
	// Arity is the number of Fold's arguments.
	Arity int
	// Fixed says that Distance stands for the second argument of Lag, Lead or
	// NthValue, which is then not read. Otherwise every change rereads its partition.
	Fixed    bool
	Distance int64
	Frame    Frame
}

// Frame is the rows that a function reads for one row.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    Exclusion
}

// FrameUnit is what the bounds of a Frame measure.
type FrameUnit uint8

// The units.
const (
	Range FrameUnit = iota
	Rows
	Groups
)

// MaxOffset bounds the size of a FrameBound's Offset and a function's Distance.
const MaxOffset = 1 << 60

// FrameBound is one end of a Frame. The zero value is the current row.
type FrameBound struct {
	Unbounded bool
	// Offset counts rows or groups, and is negative for those that precede.
	Offset int64
	// Arg, if it is not zero, is one more than the number of the argument that has
	// the limit of a Range: a value of the one Order column's kind. The limits of a
	// partition's rows must be in that order too.
	Arg int
}

// Exclusion is the rows that a Frame leaves out.
type Exclusion uint8

// The exclusions.
const (
	ExcludeNone Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Inputs implements Node.
func (n *Window) Inputs() []Node { return []Node{n.Input} }
