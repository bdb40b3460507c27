package logical

import (
	"fmt"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Query is a whole plan, and the owner of its column ids.
type Query struct {
	Catalog *catalog.Catalog
	// Zone is that in which the plan will run.
	Zone *time.Location
	// Maintained says that the plan will follow changes and not run just once.
	Maintained bool
	// HasSubqueries says that the plan may hold a Subquery, a lateral Join or a Recursion.
	HasSubqueries bool
	// HasWatermarks says that the plan reads a column that has a frontier.
	HasWatermarks bool
	// Scores says that the plan calls bm25, and Corpora has the indexes that were found for it.
	Scores  bool
	Corpora []Corpus
	// Sample, if set, returns a sample of a relation, the same one each time, or nil.
	Sample func(*catalog.Object) *Sample
	// Known has facts of Output that were derived before sizes shaped the plan, which may hide them.
	Known Facts
	Root  Node
	// Output lists the columns of Root that are wanted. One may occur twice.
	Output []ColumnID
	// Order, Offset and Limit, which may be nil, are what the caller will apply to the rows.
	Order         []SortKey
	Offset, Limit *Expr
	columns       []Column
}

// Shared is a plan that is computed once, however many Refs read it.
type Shared struct {
	Root Node
	// Fenced keeps the plan apart even if it has one reader.
	Fenced bool
}

// NewColumn returns a fresh id.
func (q *Query) NewColumn(column Column) ColumnID {
	q.columns = append(q.columns, column)
	return ColumnID(len(q.columns) - 1)
}

// Column describes an id.
func (q *Query) Column(id ColumnID) *Column { return &q.columns[id] }

// ColumnCount returns the number of ids given out.
func (q *Query) ColumnCount() int { return len(q.columns) }

// Read returns the expression that reads a column.
func (q *Query) Read(id ColumnID) *Expr {
	return &Expr{Op: OpColumn, Type: q.columns[id].Type, Column: id}
}

// Types returns the type of each column.
func (q *Query) Types(ids []ColumnID) []types.Type {
	result := make([]types.Type, len(ids))
	for i, id := range ids {
		result[i] = q.columns[id].Type
	}
	return result
}

// Keep returns a Project that passes on the given columns of input.
func (q *Query) Keep(input Node, ids []ColumnID) *Project {
	return q.Rename(input, ids, ids)
}

// Rename returns a Project that gives the columns sources of input the ids.
func (q *Query) Rename(input Node, sources, ids []ColumnID) *Project {
	project := &Project{Input: input, Items: make([]Item, len(ids))}
	for i, id := range ids {
		project.Items[i] = Item{ID: id, Expr: q.Read(sources[i])}
	}
	return project
}

// Compute makes project give e, and returns its column. An item that is written
// alike is used again, unless it is volatile.
func (q *Query) Compute(project *Project, name string, e *Expr) ColumnID {
	if i := slices.IndexFunc(project.Items, func(item Item) bool { return item.Expr.Equal(e) }); i >= 0 && !e.Volatile() {
		return project.Items[i].ID
	}
	id := e.Column
	if e.Op != OpColumn {
		id = q.NewColumn(Column{Name: name, Type: e.Type})
	}
	project.Items = append(project.Items, Item{ID: id, Expr: e})
	return id
}

// NewRef returns a reader of all of a shared plan's columns, under fresh ids.
func (q *Query) NewRef(shared *Shared) *Ref {
	ref := &Ref{Shared: shared, Sources: slices.Clone(shared.Root.Output())}
	for _, source := range ref.Sources {
		ref.Columns = append(ref.Columns, q.NewColumn(q.columns[source]))
	}
	return ref
}

// Share returns a reader that stands in for node, with the same ids. Its Shared
// can be given more readers.
func Share(node Node) *Ref {
	ids := node.Output()
	return &Ref{Shared: &Shared{Root: node}, Columns: slices.Clone(ids), Sources: slices.Clone(ids)}
}

// ColumnFor returns the id under which the reader gives a column of its plan.
func (n *Ref) ColumnFor(source ColumnID) ColumnID { return n.Columns[slices.Index(n.Sources, source)] }

// SharedPlans returns the shared plans in use, each after those that it reads,
// and how many readers each has.
func (q *Query) SharedPlans() (plans []*Shared, readers map[*Shared]int) {
	var visit func(Node)
	visit = func(node Node) {
		if ref, ok := node.(*Ref); ok {
			if readers == nil {
				readers = map[*Shared]int{}
			}
			if readers[ref.Shared]++; readers[ref.Shared] == 1 {
				visit(ref.Shared.Root)
				plans = append(plans, ref.Shared)
			}
		}
		for _, input := range node.Inputs() {
			visit(*input)
		}
	}
	visit(q.Root)
	return plans, readers
}

// RewriteTrees replaces the root of each shared plan, and then the query's.
func (q *Query) RewriteTrees(rewrite func(Node) Node) {
	plans, _ := q.SharedPlans()
	for _, shared := range plans {
		shared.Root = rewrite(shared.Root)
	}
	q.Root = rewrite(q.Root)
}

// RewriteNodes replaces every node, inputs first.
func (q *Query) RewriteNodes(rewrite func(Node) Node) {
	var visit func(Node) Node
	visit = func(node Node) Node { return rewrite(RewriteInputs(node, visit)) }
	q.RewriteTrees(visit)
}

// RewriteInputs replaces each input of node, and returns node.
func RewriteInputs(node Node, rewrite func(Node) Node) Node {
	for _, input := range node.Inputs() {
		*input = rewrite(*input)
	}
	return node
}

// IndexDefinition is the Bound of an index. The column ids in its key are
// positions in the relation.
type IndexDefinition struct {
	Key []*Expr
	// Search is set if it ranks rows, and does not find them by equal keys.
	Search *plan.SearchMethod
}

// Copy returns a node that has the same inputs as the given one, and none of the lists that rules change.
func Copy(node Node) Node {
	switch n := node.(type) {
	case *Values:
		rows := make([][]*Expr, len(n.Rows))
		for i, row := range n.Rows {
			rows[i] = slices.Clone(row)
		}
		return &Values{slices.Clone(n.Columns), rows}
	case *Scan:
		return &Scan{n.Relation, slices.Clone(n.Columns), slices.Clone(n.Ordinals), n.Index, slices.Clone(n.Keys), n.Spreads, n.Ranking}
	case *Ref:
		return &Ref{n.Shared, slices.Clone(n.Columns), slices.Clone(n.Sources)}
	case *Filter:
		return &Filter{Input: n.Input, Conditions: slices.Clone(n.Conditions), SetOperator: n.SetOperator}
	case *Project:
		return &Project{n.Input, slices.Clone(n.Items)}
	case *Join:
		return &Join{n.Kind, n.Left, n.Right, slices.Clone(n.Keys), slices.Clone(n.Conditions), slices.Clone(n.Lateral), slices.Clone(n.Ranges)}
	case *Reduce:
		return &Reduce{n.Input, slices.Clone(n.Keys), slices.Clone(n.Aggregates)}
	case *TopK:
		return &TopK{n.Input, slices.Clone(n.Keys), slices.Clone(n.Order), n.Offset, n.Limit, n.WithTies}
	case *Union:
		return &Union{slices.Clone(n.Columns), slices.Clone(n.Parts)}
	case *Await:
		return &Await{n.Input, n.Function, n.Request, n.Result}
	case *Repeat:
		return &Repeat{n.Input, n.Count}
	case *Window:
		return &Window{n.Input, slices.Clone(n.Keys), n.Order, n.Ties, slices.Clone(n.Calls)}
	case *OrderedReduce:
		return &OrderedReduce{n.Input, slices.Clone(n.Keys), n.Order, slices.Clone(n.Calls)}
	case *Threshold:
		return &Threshold{n.Input, n.Limits, slices.Clone(n.Keys), n.Column, n.Limit, n.Result, n.Inequality}
	case *Sessions:
		return &Sessions{n.Input, slices.Clone(n.Keys), n.Time, n.Until, n.Start, n.Last, n.End, n.Grouped, slices.Clone(n.Aggregates)}
	case *Generate:
		return &Generate{n.Input, n.Sets, n.Ordinal}
	case *Recursion:
		return &Recursion{n.Base, n.Step, n.Columns, n.Round, n.Loop, n.Rounds}
	case *Working:
		return &Working{n.Loop, n.Columns}
	case *Clock:
		return &Clock{n.Column}
	}
	panic(fmt.Sprintf("cannot copy %T", node))
}
