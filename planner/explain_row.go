package planner

import (
	"cmp"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/explain"
	"github.com/freshet-db/freshet/planner/internal/lineage"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/lower"
	"github.com/freshet-db/freshet/planner/internal/rules"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// ExplainRow is EXPLAIN ROW, whose later queries depend on what the earlier ones find.
type ExplainRow struct {
	// Reads lists the tables, sources and materialized views that they may read.
	Reads []catalog.ID

	statement *ast.ExplainRow
	catalog   *catalog.Catalog
	options   Options
}

func (*ExplainRow) planned() {}

// Finding is one row of the answer.
type Finding = lineage.Finding

func (p *planner) explainRow(s *ast.ExplainRow) Statement {
	p.Define("EXPLAIN ROW")
	p.Transient = true
	p.Matching(s.Name, s.Condition)
	e := &ExplainRow{statement: s, catalog: p.cat(), options: p.options}
	for _, object := range p.cat().Upstream(p.Named()...) {
		// It shows what a view may hide.
		if p.RequireAllRows(object); object.Stored() {
			e.Reads = append(e.Reads, object.ID)
		}
	}
	e.options.Parameters = p.Parameters()
	return e
}

// Trace finds the answer. Run computes a plan, always on the same state.
func (e *ExplainRow) Trace(run func(root plan.Node, emit func(*batch.Batch) error) error) ([]Finding, error) {
	host := &tracing{planner: newPlanner(e.catalog, e.options), run: run}
	host.Values = e.options.Values
	node, conditions := host.Matching(e.statement.Name, e.statement.Condition)
	object := host.Object(e.statement.Name)
	if host.failed() {
		return nil, host.Err()
	}
	findings, err := lineage.Trace(host, host.Plan, node, conditions, object)
	return findings, cmp.Or(err, host.Err())
}

// tracing implements lineage.Host.
type tracing struct {
	*planner
	run func(root plan.Node, emit func(*batch.Batch) error) error
}

func (t *tracing) Run(root logical.Node, output []logical.ColumnID, emit func(*batch.Batch) error) error {
	t.Plan.Root, t.Plan.Output, t.Plan.Corpora = root, output, nil
	// A search by an index is approximate.
	if err := rules.Apply(t.Plan, append([]string{"use_searches"}, t.options.DisabledRules...)); err != nil {
		return err
	}
	lowerer := lower.Lowerer{Query: t.Plan, Parameters: t.options.Parameters}
	physical := lowerer.Plan()
	if err := cmp.Or(lowerer.Err, t.Err()); err != nil {
		return err
	}
	return t.run(physical, emit)
}

func (t *tracing) Definition(view *catalog.Object) (logical.Node, []logical.ColumnID, error) {
	r := t.QueryOf(view)
	return r.Node, r.IDs(), t.Err()
}

func (t *tracing) JSON(scan *logical.Scan) *logical.Expr { return t.AsJSON(scan) }

func (t *tracing) Show(conditions []*logical.Expr) string {
	shown := make([]string, len(conditions))
	for i, e := range conditions {
		e = e.Replace(func(part *logical.Expr) bool { return part.Op == logical.OpSubquery || part.Op == logical.OpOuter }, func(part *logical.Expr) *logical.Expr {
			return t.Plan.Read(t.Plan.NewColumn(logical.Column{Name: t.showSubquery(part), Type: part.Type}))
		})
		var layout []logical.ColumnID
		var names []string
		e.Walk(func(part *logical.Expr) {
			if part.Op == logical.OpColumn {
				column := t.Plan.Column(part.Column)
				layout, names = append(layout, part.Column), append(names, strings.TrimPrefix(column.Table+"."+cmp.Or(column.Name, "?column?"), "."))
			}
		})
		lowerer := lower.Lowerer{Query: t.Plan, Parameters: t.options.Parameters}
		shown[i] = explain.New(&plan.Values{Schema: []types.Type{}}, t.Plan, nil, t.options.Zone).Expr(lowerer.Expr(new(logical.Folder).Fold(e), layout), names)
	}
	return cmp.Or(strings.Join(shown, " AND "), "true")
}

// showSubquery writes what is asked of one, without its query.
func (t *tracing) showSubquery(e *logical.Expr) string {
	switch s := e.Subquery; {
	case s != nil && s.Kind == logical.Exists:
		return "EXISTS (subquery)"
	case s != nil && s.Kind == logical.Any:
		return "(" + t.Show(e.Args[len(s.Parameters):]) + " " + s.Comparison.Name + " ANY (subquery))"
	}
	return "(subquery)"
}
