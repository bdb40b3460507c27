package plan

import "github.com/freshet-db/freshet/sql/types"

// ID is the catalog's id of a relation or an index.
type ID uint32

// ClockID is a relation that every graph has. Its one row is the time that the
// graph was last given, as a timestamp with time zone.
const ClockID ID = 1<<32 - 1

// Node is an operator and, through its inputs, a whole plan. A pointer that
// occurs twice in a plan is computed once. A node may have no columns.
type Node interface {
	// Types returns the type of each output column.
	Types() []types.Type
	// Inputs returns the nodes that feed this one.
	Inputs() []Node
}

// Schema is the output of a node. Every node embeds one.
type Schema []types.Type

// Types implements Node.
func (s Schema) Types() []types.Type { return s }

// Values is a fixed list of rows, whose expressions read no column.
type Values struct {
	Schema
	Rows [][]Expr
}

// Scan is the chosen columns of a table, source or materialized view.
type Scan struct {
	Schema
	Relation ID
	Columns  []int
}

// Lookup is a Scan of only the rows with one of the given keys. It serves
// one-off statements, never views.
type Lookup struct {
	Schema
	Relation ID
	// Index is an index of the relation, or Relation itself for its own key.
	Index ID
	// Keys read no column, and give each part of the index's key in a kind that
	// shares its key encoding. Repeated keys count once; NULL matches nothing.
	Keys [][]Expr
	// Spreads says that a part of a key which is an array stands for each of its elements.
	Spreads bool
	Columns []int
}

// Map keeps the rows for which every filter is true, then computes Outputs. A
// filter sees only the rows that passed those before it.
type Map struct {
	Schema
	Input   Node
	Filters []Expr
	Outputs []Expr
	// Volatile has each copy of a row computed by itself. RowByRow also has each
	// row finished before the next is begun.
	Volatile, RowByRow bool
}

// JoinKind says which rows without a match a join keeps.
type JoinKind uint8

// The kinds of join. Semi and Anti give each left row that has a match, or has
// none, and their outputs name left columns only.
const (
	Inner JoinKind = iota
	LeftOuter
	RightOuter
	FullOuter
	Semi
	Anti
)

// Join matches rows whose keys are equal and that pass every filter. With no
// keys, every pair is a candidate.
//
// An input that is a Scan is read from any arrangement of its relation that has
// the same key columns in the same order and covers the scan, and otherwise
// from a new one that later views can share. Other inputs, and those that
// forget, are arranged privately.
type Join struct {
	Schema
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	// Filters and Outputs number the left columns first, then the right ones.
	Filters []Expr
	Outputs []int
	// Ranges, at most two, follow from Filters. With them, both inputs are kept in
	// order and only the pairs within them are candidates.
	Ranges []JoinRange
	// ForgetLeft and ForgetRight name rows that will neither change nor gain or lose a
	// match. Without Filters, they are on the two sides of one key, and have the same marks.
	ForgetLeft, ForgetRight Horizon
}

// JoinRange compares an expression over each input, of kinds that share a key
// encoding. A row for which its expression fails is within every range.
type JoinRange struct {
	Left, Right Expr
	Inequality
}

// Inequality is one of <, <=, > and >=.
type Inequality struct{ Greater, Strict bool }

// Reversed returns the inequality with its sides exchanged.
func (i Inequality) Reversed() Inequality { return Inequality{Greater: !i.Greater, Strict: i.Strict} }

func (i Inequality) String() string {
	symbol := "<"
	if i.Greater {
		symbol = ">"
	}
	if i.Strict {
		return symbol
	}
	return symbol + "="
}

// JoinKey equates a column of each input. Their kinds share a key encoding.
type JoinKey struct {
	Left, Right int
	// NullsMatch makes the comparison IS NOT DISTINCT FROM.
	NullsMatch bool
}

// Reduce gives, for each group, its keys and then its aggregates. With no keys
// it gives exactly one row, even for no input. With no aggregates it is DISTINCT.
type Reduce struct {
	Schema
	Input      Node
	Keys       []int
	Aggregates []Aggregate
	// Forget is on one of Keys, here and in the other nodes that work on each group apart.
	Forget Horizon
}

// AggregateFunc names an aggregate function.
type AggregateFunc uint8

// The aggregates. All but CountRows skip NULL. Sum and Avg take the integer and
// float kinds, numeric and interval, and have PostgreSQL's result types. ExactSum
// gives the sum of floats as a numeric, unrounded. The bit aggregates take integers.
const (
	CountRows AggregateFunc = iota
	Count
	Sum
	Avg
	Min
	Max
	ExactSum
	BitAnd
	BitOr
	BitXor
)

// Aggregate applies a function to an input column, which CountRows ignores.
type Aggregate struct {
	Func   AggregateFunc
	Column int
}

// SortKey orders rows by one column.
type SortKey struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// NoLimit is the Limit that keeps every row.
const NoLimit = -1

// TopK keeps, in each group, Limit rows after the first Offset. Ties break by
// whole-row order. Its output has the input's columns, in no order.
type TopK struct {
	Schema
	Input         Node
	Keys          []int
	Order         []SortKey
	Offset, Limit int64
	// WithTies also keeps the rows that Order ties with the last one kept. It is
	// set only with a positive Limit.
	WithTies bool
	Forget   Horizon
}

// Union is UNION ALL. Its parts have its column kinds.
type Union struct {
	Schema
	Parts []Node
}

// Repeat gives each row of its input as many times as the row's CountColumn
// says. That is a bigint, and neither NULL nor negative.
type Repeat struct {
	Schema
	Input       Node
	CountColumn int
}

// Inputs implements Node.
func (*Values) Inputs() []Node { return nil }

// Inputs implements Node.
func (*Scan) Inputs() []Node { return nil }

// Inputs implements Node.
func (*Lookup) Inputs() []Node { return nil }

// Inputs implements Node.
func (n *Map) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Inputs implements Node.
func (n *Reduce) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *TopK) Inputs() []Node { return []Node{n.Input} }

// Inputs implements Node.
func (n *Union) Inputs() []Node { return n.Parts }

// Inputs implements Node.
func (n *Repeat) Inputs() []Node { return []Node{n.Input} }

// Walk visits each node of a plan once, inputs first.
func Walk(root Node, visit func(Node)) {
	seen := map[Node]bool{}
	var walk func(Node)
	walk = func(n Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, input := range n.Inputs() {
			walk(input)
		}
		visit(n)
	}
	walk(root)
}
