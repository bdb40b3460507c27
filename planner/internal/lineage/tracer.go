package lineage

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// Finding is a row of a table or a source, a remark, or both.
type Finding struct {
	Relation *catalog.Object
	// Values is nil without a row.
	Values []types.Value
	JSON   string
	Copies int64
	Note   string
}

// Host is what tracing needs of the planner and the engine.
type Host interface {
	// Run computes some columns of a plan, which it may change.
	Run(root logical.Node, output []logical.ColumnID, emit func(*batch.Batch) error) error
	// Definition binds the query of a materialized view, and returns the column for each of the view's.
	Definition(view *catalog.Object) (logical.Node, []logical.ColumnID, error)
	// JSON is the expression that writes a scan's row.
	JSON(scan *logical.Scan) *logical.Expr
	// Show writes conditions for a person.
	Show(conditions []*logical.Expr) string
}

// The bounds on a trace: the rows that are followed through a step, the candidates that are shown of those
// lost, the values for which a subquery is followed, and the queries in all.
const mostRows, mostCandidates, mostArguments, mostQueries = 1000, 20, 50, 2000

// tracer keeps the first error, after which every query gives no rows.
type tracer struct {
	Host
	q        *logical.Query
	findings []Finding
	listed   map[string]bool
	// note goes with the rows that are found.
	note    string
	queries int
	// cut says that a bound has left rows out.
	cut bool
	err error
}

// Trace returns the input rows behind those of a node that meet some conditions or, if there are none, where they were lost.
func Trace(host Host, q *logical.Query, node logical.Node, conditions []*logical.Expr, of *catalog.Object) ([]Finding, error) {
	t := &tracer{Host: host, q: q, listed: map[string]bool{}}
	at := place{view: of}
	if rows := t.rowsOf(at, logical.Filtered(node, conditions), mostRows); rows.any() {
		t.behind(at, node, rows)
	} else {
		t.lost(at, node, conditions)
	}
	if t.cut {
		t.findings = append(t.findings, Finding{Note: "There are more rows than are listed. A narrower condition shows others."})
	}
	return t.findings, t.err
}

// place is what a step of a query is part of.
type place struct {
	view *catalog.Object
	// arguments has the value of each parameter of the subqueries around it.
	arguments map[logical.ColumnID]*logical.Expr
	// loops has the recursions around it.
	loops map[*logical.Loop]*loop
}

// loop is a recursion that is being traced, and the rows of it that are yet to be.
type loop struct {
	whole   *logical.Shared
	reached rows
}

// rows has values for some columns.
type rows struct {
	columns []logical.ColumnID
	values  [][]types.Value
	copies  []int64
}

func (r rows) any() bool { return len(r.values) > 0 }

// as returns the distinct values of some of the columns, under other ids.
func (r rows) as(sources, ids []logical.ColumnID) rows {
	picked, seen := rows{columns: ids}, map[string]bool{}
	for _, row := range r.values {
		values := make([]types.Value, len(sources))
		for i, source := range sources {
			values[i] = row[slices.Index(r.columns, source)]
		}
		if key := fmt.Sprintf("%#v", values); !seen[key] {
			picked.values, seen[key] = append(picked.values, values), true
		}
	}
	return picked
}

// of returns the distinct values of those of its columns that are among some.
func (r rows) of(columns []logical.ColumnID) rows {
	columns = logical.SetOf(r.columns...).Filter(columns)
	return r.as(columns, columns)
}

var errEnough = errors.New("enough rows have been read")

// sample returns up to so many rows of a node, and whether it has more.
func (t *tracer) sample(at place, node logical.Node, most int) (found rows, more bool) {
	found.columns = node.Output()
	if t.queries++; t.err != nil || t.queries > mostQueries {
		return found, true
	}
	err := t.Run(newCloner(t.q, at).node(node), found.columns, func(b *batch.Batch) error {
		for row, copies := range b.Diffs {
			if len(found.values) == most {
				return errEnough
			}
			values := make([]types.Value, len(b.Columns))
			for i := range values {
				values[i] = b.Columns[i].Value(row)
			}
			found.values, found.copies = append(found.values, values), append(found.copies, copies)
		}
		return nil
	})
	if more = errors.Is(err, errEnough); !more {
		t.err = err
	}
	return found, more
}

// rowsOf is sample for rows that all matter.
func (t *tracer) rowsOf(at place, node logical.Node, most int) rows {
	found, more := t.sample(at, node, most)
	t.cut = t.cut || more
	return found
}

func (t *tracer) has(at place, node logical.Node, conditions []*logical.Expr) bool {
	found, _ := t.sample(at, t.q.Keep(logical.Filtered(node, conditions), nil), 1)
	return found.any()
}

// listing returns a node that gives some rows, under fresh ids.
func (t *tracer) listing(wanted rows) *logical.Values {
	list := &logical.Values{}
	for _, id := range wanted.columns {
		list.Columns = append(list.Columns, t.q.NewColumn(*t.q.Column(id)))
	}
	for _, values := range wanted.values {
		row := make([]*logical.Expr, len(values))
		for i, value := range values {
			row[i] = logical.Constant(t.q.Column(wanted.columns[i]).Type, value)
		}
		list.Rows = append(list.Rows, row)
	}
	return list
}

// among returns the rows of a node that agree with one of some others.
func (t *tracer) among(node logical.Node, wanted rows) logical.Node {
	list := t.listing(wanted)
	join := &logical.Join{Kind: plan.Semi, Right: list}
	// The lists decide nothing, but reach the scans and their keys.
	var lists []*logical.Expr
	for i, id := range wanted.columns {
		join.Keys = append(join.Keys, logical.JoinKey{Left: id, Right: list.Columns[i], NullsMatch: true})
		in := logical.Predicate(logical.OpIn, t.q.Read(id))
		for _, values := range wanted.as(wanted.columns[i:i+1], nil).values {
			in.Values = append(in.Values, values[0])
		}
		if kind := t.q.Column(id).Type; kind.Kind.KeyIsExact() && kind.Comparable() && !slices.ContainsFunc(in.Values, func(v types.Value) bool { return v.Null }) {
			lists = append(lists, in)
		}
	}
	join.Left = logical.Filtered(node, lists)
	return join
}

// given returns the place inside a subquery, for one row of its arguments.
func (t *tracer) given(at place, parameters []logical.ColumnID, values []types.Value) place {
	arguments := map[logical.ColumnID]*logical.Expr{}
	maps.Copy(arguments, at.arguments)
	for i, id := range parameters {
		arguments[id] = logical.Constant(t.q.Column(id).Type, values[i])
	}
	at.arguments = arguments
	return at
}

// computed returns some rows with further columns, and the ids of those.
func (t *tracer) computed(at place, from rows, exprs []*logical.Expr) (rows, []logical.ColumnID) {
	list := t.listing(from)
	project := t.q.Keep(t.q.Rename(list, list.Columns, from.columns), from.columns)
	var ids []logical.ColumnID
	for _, e := range exprs {
		ids = append(ids, t.q.NewColumn(logical.Column{Type: e.Type}))
		project.Items = append(project.Items, logical.Item{ID: ids[len(ids)-1], Expr: e})
	}
	return t.rowsOf(at, project, mostRows), ids
}

// expand returns a materialized view's query, under the ids of a scan of it.
func (t *tracer) expand(at place, scan *logical.Scan) (place, logical.Node) {
	node, columns, err := t.Definition(scan.Relation)
	if err != nil {
		t.err = err
		return at, &logical.Values{Columns: scan.Columns}
	}
	at.view = scan.Relation
	return at, t.q.Rename(node, columns, scan.Columns)
}
