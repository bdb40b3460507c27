package ast

// Identifier is an unqualified name and its place.
type Identifier struct {
	At
	Name string
}

// Query is anything that gives rows, with the clauses that all such forms share.
type Query struct {
	With    []CTE
	Body    Body
	OrderBy []SortKey
	// Offset and Limit may be nil.
	Offset, Limit Expr
	// WithTies keeps the rows that sort as the last one within Limit does.
	WithTies bool
}

// CTE is one query of a WITH clause.
type CTE struct {
	Identifier
	Columns []string
	Query   *Query
	Sharing Sharing
	// Recursive is set for every query of a WITH RECURSIVE clause.
	Recursive bool
	// Search and Cycle may be nil.
	Search *Search
	Cycle  *Cycle
}

// Search adds to a recursive query the column Set, by which its rows sort in the
// order of a search.
type Search struct {
	At
	BreadthFirst bool
	By           []string
	Set          string
}

// Cycle adds to a recursive query the column Using, with the values of By on the
// way to each row, and Set, which says whether the row repeats one of them.
type Cycle struct {
	At
	By               []string
	Set, Using       string
	Marked, Unmarked Expr
}

// Sharing says whether the readers of a CTE share one computation of it.
type Sharing uint8

// The choices of sharing.
const (
	SharedIfReadTwice Sharing = iota
	Materialized
	NotMaterialized
)

// SortKey is one item of ORDER BY, with the dialect's place for NULL filled in.
type SortKey struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Body is a *Select, a *Values or a *SetOperation.
type Body interface{ body() }

// Select is one SELECT block. Where and Having may be nil.
type Select struct {
	Distinct bool
	// DistinctOn is the list in DISTINCT ON, which leaves Distinct unset.
	DistinctOn []Expr
	Targets    []Target
	From       []TableExpr
	Where      Expr
	// GroupBy has expressions and GroupingSets.
	GroupBy []Expr
	// GroupDistinct drops repeated grouping sets.
	GroupDistinct bool
	Having        Expr
	Windows       []*Window
}

// Target is one item of a select list. Alias may be empty.
type Target struct {
	Expr  Expr
	Alias string
}

// Values is a VALUES list.
type Values struct{ Rows [][]Expr }

// SetOperator combines two queries, and is spelled as in SQL.
type SetOperator string

// The set operators.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// SetOperation is Left Operator [ALL] Right.
type SetOperation struct {
	Operator    SetOperator
	All         bool
	Left, Right *Query
}

func (*Select) body()       {}
func (*Values) body()       {}
func (*SetOperation) body() {}

// TableExpr is an item of FROM: a *Table, a *Subquery, a *Functions or a *Join.
type TableExpr interface{ tableExpr() }

// Alias renames a table expression and its first columns. Name may be empty.
type Alias struct {
	Name    string
	Columns []string
}

// Table names a relation or a CTE.
type Table struct {
	Name  Name
	Alias Alias
}

// Subquery is a query in FROM.
type Subquery struct {
	Query *Query
	Alias Alias
	// Lateral lets the query read the items before it.
	Lateral bool
}

// Functions is a call in FROM, or those of ROWS FROM, whose rows go side by
// side. It may read the items before it.
type Functions struct {
	Calls      []FunctionItem
	Ordinality bool
	Alias      Alias
}

// FunctionItem is one call of a Functions. Columns is its column definition
// list, if it has one.
type FunctionItem struct {
	Call    Expr
	Columns []ColumnDefinition
}

// JoinKind says which rows without a match a join keeps.
type JoinKind uint8

// The kinds of join. A cross join is an inner join with no condition.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
)

// Join has at most one of On, Using and Natural.
type Join struct {
	Kind        JoinKind
	Left, Right TableExpr
	On          Expr
	Using       []string
	// UsingAlias is the name in USING (…) AS name.
	UsingAlias string
	Natural    bool
	Alias      Alias
}

func (*Table) tableExpr()     {}
func (*Subquery) tableExpr()  {}
func (*Functions) tableExpr() {}
func (*Join) tableExpr()      {}
