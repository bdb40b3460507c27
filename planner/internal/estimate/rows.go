package estimate

import (
	"math"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// leastRows is the size that some relation must have for its present rows to say
// more about the future than the query's text does.
const leastRows = 1000

// Estimator remembers the rows of each node that it is asked about.
type Estimator struct {
	q    *logical.Query
	rows map[logical.Node]float64
	// origins has the columns of those nodes that come unchanged from a scan.
	origins  map[logical.ColumnID]origin
	distinct map[distinctKey]float64
}

// origin is a column of a relation, as one scan reads it.
type origin struct {
	scan    *logical.Scan
	ordinal int
}

// New returns an estimator for a query that follows changes and has a join, or nil if sizes
// should not shape its plan. That is so with watermarks, where the plan decides what can be forgotten.
func New(q *logical.Query) *Estimator {
	if !q.Maintained || q.Sample == nil || q.HasWatermarks {
		return nil
	}
	joins := logical.Search{Leaf: func(node logical.Node) bool {
		_, isJoin := node.(*logical.Join)
		return isJoin
	}}
	large := logical.Search{Leaf: func(node logical.Node) bool {
		scan, isScan := node.(*logical.Scan)
		return isScan && total(q, scan) >= leastRows
	}}
	if !joins.In(q.Root) || !large.In(q.Root) {
		return nil
	}
	return &Estimator{q: q, rows: map[logical.Node]float64{}, origins: map[logical.ColumnID]origin{}, distinct: map[distinctKey]float64{}}
}

func total(q *logical.Query, scan *logical.Scan) float64 {
	if sample := q.Sample(scan.Relation); sample != nil {
		return sample.Total
	}
	return math.NaN()
}

// Rows returns about how many rows a node has, and at least one. The other methods
// know the columns of the nodes that it has been given.
func (e *Estimator) Rows(node logical.Node) float64 {
	rows, known := e.rows[node]
	if !known {
		rows = max(e.derive(node), 1)
		e.rows[node] = rows
	}
	return rows
}

func (e *Estimator) derive(node logical.Node) float64 {
	var input float64
	for _, place := range node.Inputs() {
		input += e.Rows(*place)
	}
	switch n := node.(type) {
	case *logical.Values:
		return float64(len(n.Rows))
	case *logical.Scan:
		rows := total(e.q, n)
		for i := 0; i < len(n.Columns) && !math.IsNaN(rows); i++ {
			e.origins[n.Columns[i]] = origin{n, n.Ordinals[i]}
		}
		return rows
	case *logical.Ref:
		rows := e.Rows(n.Shared.Root)
		for i, id := range n.Columns {
			e.inherit(id, n.Sources[i])
		}
		return rows
	case *logical.Filter:
		return input * e.Selectivity(n.Conditions)
	case *logical.Project:
		for _, item := range n.Items {
			if bare := item.Expr.Bare(); bare.Op == logical.OpColumn {
				e.inherit(item.ID, bare.Column)
			}
		}
		return input
	case *logical.Join:
		return e.join(n)
	case *logical.Reduce:
		return e.Groups(n.Keys, input)
	case *logical.OrderedReduce:
		return e.Groups(n.Keys, input)
	case *logical.TopK:
		if n.Limit != plan.NoLimit {
			return min(input, e.Groups(n.Keys, input)*float64(n.Limit))
		}
		return input
	case *logical.Threshold:
		return e.Rows(n.Input)
	case *logical.Union, *logical.Window, *logical.Repeat, *logical.Await:
		return input
	}
	return math.NaN()
}

func (e *Estimator) inherit(id, source logical.ColumnID) {
	if o, known := e.origins[source]; known {
		e.origins[id] = o
	}
}

// Groups returns how many groups so many rows make by some columns.
func (e *Estimator) Groups(columns []logical.ColumnID, rows float64) float64 {
	distinct, table := e.values(columns, rows)
	if table == 0 || rows >= table {
		return min(distinct, rows)
	}
	// A group is missing if each of its rows in the table is.
	return min(rows, distinct*(1-math.Pow(1-rows/table, max(table/distinct, 1))))
}

// Side is an input of a join, and the columns that its keys read.
type Side struct {
	Rows    float64
	Columns []logical.ColumnID
}

// Pairs returns how many pairs of rows have equal keys, if the side with fewer values has none that the other lacks.
func (e *Estimator) Pairs(left, right Side) float64 {
	return left.Rows * right.Rows / e.keyValues(left, right)
}

func (e *Estimator) keyValues(left, right Side) float64 {
	a, _ := e.values(left.Columns, left.Rows)
	b, _ := e.values(right.Columns, right.Rows)
	return max(a, b)
}

func (e *Estimator) join(n *logical.Join) float64 {
	left, right := Side{Rows: e.Rows(n.Left)}, Side{Rows: e.Rows(n.Right)}
	for _, key := range n.Keys {
		left.Columns, right.Columns = append(left.Columns, key.Left), append(right.Columns, key.Right)
	}
	var others []*logical.Expr
	onLeft := logical.SetOf(n.Left.Output()...)
	for _, condition := range n.Conditions {
		a, b, equates := condition.ColumnEquality()
		if onLeft.Has(b) {
			a, b = b, a
		}
		if equates && onLeft.Has(a) && !onLeft.Has(b) {
			left.Columns, right.Columns = append(left.Columns, a), append(right.Columns, b)
		} else {
			others = append(others, condition)
		}
	}
	rows := e.Pairs(left, right) * e.Selectivity(others)
	if n.FiltersLeft() {
		matched := min(rows, left.Rows*min(1, e.Groups(right.Columns, right.Rows)/e.keyValues(left, right)))
		if n.Kind == plan.Anti {
			return max(left.Rows-matched, left.Rows*equalShare)
		}
		return matched
	}
	if n.KeepsLeft() {
		rows = max(rows, left.Rows)
	}
	if n.KeepsRight() {
		rows = max(rows, right.Rows)
	}
	return rows
}
