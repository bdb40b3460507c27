package ast

// Call applies a function, an aggregate or a window function. Forms with their
// own syntax, such as EXTRACT and CURRENT_DATE, are calls too.
type Call struct {
	At
	Schema, Name string
	Args         []Expr
	// Variadic is set if the last argument is marked VARIADIC.
	Variadic bool
	// Star is set for count(*).
	Star     bool
	Distinct bool
	// OrderBy orders an aggregate's input. It is written after the arguments,
	// or in WITHIN GROUP if WithinGroup is set.
	OrderBy     []SortKey
	WithinGroup bool
	// Filter and Over may be nil.
	Filter Expr
	Over   *Window
}

// NamedArgument is Name => Arg, among the arguments of a Call.
type NamedArgument struct {
	At
	Name string
	Arg  Expr
}

// Window is what follows OVER, or one item of a WINDOW clause.
type Window struct {
	At
	// Name is the name that a WINDOW clause gives it.
	Name string
	// Base names the window that this one extends. With Whole, as in OVER name,
	// it is that window itself, frame included.
	Base        string
	Whole       bool
	PartitionBy []Expr
	OrderBy     []SortKey
	// Frame is nil if none was written.
	Frame *Frame
}

// Frame is the rows of a partition that a window function reads for each row.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// FrameUnit is what the offsets of a Frame count.
type FrameUnit uint8

// The units.
const (
	FrameRange FrameUnit = iota
	FrameRows
	FrameGroups
)

// FrameBound is one end of a Frame. Offset is nil unless Kind is Preceding or Following.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr
}

// BoundKind says where a FrameBound lies.
type BoundKind uint8

// The kinds of bound, in the order of the partition.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion is what follows EXCLUDE.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNoOthers FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Grouping is GROUPING(Args).
type Grouping struct {
	At
	Args []Expr
}

// GroupingSet is an item of GROUP BY that is not one expression. Items are
// expressions and further GroupingSets.
type GroupingSet struct {
	At
	Kind  GroupingKind
	Items []Expr
}

// GroupingKind is the syntax of a GroupingSet.
type GroupingKind uint8

// The kinds of grouping set.
const (
	GroupingList GroupingKind = iota // (a, b), or ()
	Rollup
	Cube
	GroupingSets
)
