package logical

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Node is a relational operator: one of the types in this package. Each means what
// its namesake in package plan does.
type Node interface {
	// Output returns the node's columns, each once. The caller must not change them.
	Output() []ColumnID
	// Inputs returns the places that hold the node's inputs.
	Inputs() []*Node
}

// Values is a list of rows, whose expressions read no column.
type Values struct {
	Columns []ColumnID
	Rows    [][]*Expr
}

// Scan reads a relation. Ordinals has the place in it of each of Columns.
type Scan struct {
	Relation *catalog.Object
	Columns  []ColumnID
	Ordinals []int
	// Index, if set, is an index or Relation itself, in which to look up Keys.
	Index *catalog.Object
	Keys  [][]*Expr
	// Spreads is that of plan.Lookup.
	Spreads bool
	// Ranking stands in for Keys with a search index.
	Ranking *Ranking
}

// Ref reads the columns Sources of a shared plan, under the ids Columns.
type Ref struct {
	Shared           *Shared
	Columns, Sources []ColumnID
}

// Filter keeps the rows for which every condition is true. A condition sees only
// rows that passed those before it.
type Filter struct {
	Input      Node
	Conditions []*Expr
	// SetOperator is EXCEPT or INTERSECT if the conditions are those of one, on a Reduce that counts the rows of a Union.
	// It holds only until rules have run.
	SetOperator string
}

// Project computes its items. One that passes a column on may keep its id.
type Project struct {
	Input Node
	Items []Item
}

// Item is one column of a Project.
type Item struct {
	ID   ColumnID
	Expr *Expr
}

// Join matches the rows whose keys are equal and that pass every condition, in order.
type Join struct {
	Kind        plan.JoinKind
	Left, Right Node
	Keys        []JoinKey
	Conditions  []*Expr
	// Lateral has the parameters of Right, each with its value for a row of Left.
	Lateral []Item
	// Ranges follow from Conditions.
	Ranges []JoinRange
}

// JoinRange compares an expression over each input.
type JoinRange struct {
	Left, Right *Expr
	plan.Inequality
}

// JoinKey equates a column of each input.
type JoinKey struct {
	Left, Right ColumnID
	NullsMatch  bool
}

// Reduce gives its keys, which keep their ids, and then its aggregates.
type Reduce struct {
	Input      Node
	Keys       []ColumnID
	Aggregates []Aggregate
}

// Aggregate computes the column ID from the column Arg, which CountRows ignores.
type Aggregate struct {
	ID   ColumnID
	Func plan.AggregateFunc
	Arg  ColumnID
}

// SortKey orders rows by one column.
type SortKey struct {
	Column                 ColumnID
	Descending, NullsFirst bool
}

// TopK keeps Limit rows, or all if it is plan.NoLimit, after the first Offset,
// in each group of equal Keys.
type TopK struct {
	Input         Node
	Keys          []ColumnID
	Order         []SortKey
	Offset, Limit int64
	WithTies      bool
}

// Union is UNION ALL.
type Union struct {
	Columns []ColumnID
	Parts   []Part
}

// Part is an input of a Union, with the column that feeds each of the Union's.
type Part struct {
	Input   Node
	Sources []ColumnID
}

// Repeat gives each row as many times as its column Count says.
type Repeat struct {
	Input Node
	Count ColumnID
}

// Output implements Node.
func (n *Values) Output() []ColumnID { return n.Columns }

// Output implements Node.
func (n *Scan) Output() []ColumnID { return n.Columns }

// Output implements Node.
func (n *Ref) Output() []ColumnID { return n.Columns }

// Output implements Node.
func (n *Filter) Output() []ColumnID { return n.Input.Output() }

// Output implements Node.
func (n *Project) Output() []ColumnID {
	ids := make([]ColumnID, len(n.Items))
	for i, item := range n.Items {
		ids[i] = item.ID
	}
	return ids
}

// Output implements Node.
func (n *Join) Output() []ColumnID {
	if n.FiltersLeft() {
		return n.Left.Output()
	}
	return slices.Concat(n.Left.Output(), n.Right.Output())
}

// Output implements Node.
func (n *Reduce) Output() []ColumnID {
	ids := slices.Clone(n.Keys)
	for _, aggregate := range n.Aggregates {
		ids = append(ids, aggregate.ID)
	}
	return ids
}

// Output implements Node.
func (n *TopK) Output() []ColumnID { return n.Input.Output() }

// Output implements Node.
func (n *Union) Output() []ColumnID { return n.Columns }

// Output implements Node.
func (n *Repeat) Output() []ColumnID { return n.Input.Output() }

// Inputs implements Node.
func (*Values) Inputs() []*Node { return nil }

// Inputs implements Node.
func (*Scan) Inputs() []*Node { return nil }

// Inputs implements Node. A shared plan is a tree of its own.
func (*Ref) Inputs() []*Node { return nil }

// Inputs implements Node.
func (n *Filter) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *Project) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *Join) Inputs() []*Node { return []*Node{&n.Left, &n.Right} }

// Inputs implements Node.
func (n *Reduce) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *TopK) Inputs() []*Node { return []*Node{&n.Input} }

// Inputs implements Node.
func (n *Union) Inputs() []*Node {
	inputs := make([]*Node, len(n.Parts))
	for i := range n.Parts {
		inputs[i] = &n.Parts[i].Input
	}
	return inputs
}

// Inputs implements Node.
func (n *Repeat) Inputs() []*Node { return []*Node{&n.Input} }

// OneRow returns a node with one row and no columns.
func OneRow() Node { return &Values{Rows: [][]*Expr{nil}} }

// Filtered returns input under the conditions, if there are any.
func Filtered(input Node, conditions []*Expr) Node {
	if len(conditions) == 0 {
		return input
	}
	return &Filter{Input: input, Conditions: conditions}
}

// Definitions returns the expression of each item by its id.
func (n *Project) Definitions() map[ColumnID]*Expr {
	definitions := make(map[ColumnID]*Expr, len(n.Items))
	for _, item := range n.Items {
		definitions[item.ID] = item.Expr
	}
	return definitions
}

// KeepsLeft reports whether the join gives left rows that have no match.
func (n *Join) KeepsLeft() bool {
	return n.Kind == plan.LeftOuter || n.Kind == plan.FullOuter || n.Kind == plan.Anti
}

// KeepsRight reports whether the join gives right rows that have no match.
func (n *Join) KeepsRight() bool { return n.Kind == plan.RightOuter || n.Kind == plan.FullOuter }

// FiltersLeft reports whether the join gives left rows alone, and no pairs.
func (n *Join) FiltersLeft() bool { return n.Kind == plan.Semi || n.Kind == plan.Anti }
