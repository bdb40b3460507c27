package planner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/bind"
	"github.com/freshet-db/freshet/planner/internal/explain"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/planner/internal/lower"
	"github.com/freshet-db/freshet/planner/internal/rules"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Plan plans any statement that is not an ast.Command. An error is a *sqlerr.Error.
func Plan(cat *catalog.Catalog, statement ast.Statement, options Options) (*Planned, error) {
	for _, name := range options.DisabledRules {
		if !slices.Contains(RuleNames(), name) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `there is no planner rule "%s"`, name).
				WithHint("The rules are %s.", strings.Join(RuleNames(), ", "))
		}
	}
	p := newPlanner(cat, options)
	p.Values = options.Values
	planned := &Planned{Statement: p.statement(statement), Parameters: p.Parameters()}
	planned.NeedsValues, planned.Needs, planned.Expanded = p.NeedsValues, p.Needs, p.Expanded
	if err := cmp.Or(p.Err(), p.lowerer.Err); err != nil {
		return nil, err
	}
	return planned, nil
}

// RuleNames returns the names that Options.DisabledRules takes, in the order in
// which the rules run.
func RuleNames() []string { return rules.Names() }

// planner plans one statement. Like its Binder it keeps the first error, after
// which its methods may return nil.
type planner struct {
	*bind.Binder
	options Options
	lowerer lower.Lowerer
	// printer prints the statement's physical plan, if keepNames was called.
	printer *explain.Printer
	samples map[catalog.ID]*Sample
}

func newPlanner(cat *catalog.Catalog, options Options) *planner {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	p := &planner{Binder: bind.New(cat, options.Zone, options.Parameters), options: options}
	if p.SearchPath, p.Sequences = options.SearchPath, options.Sequences; p.SearchPath == nil {
		p.SearchPath = []string{catalog.PublicSchema}
	}
	p.Role = options.Role
	p.SearchPath = p.UsablePath(p.SearchPath)
	p.lowerer.Query = p.Plan
	if options.ResolveFiles != nil {
		p.ResolveFiles = p.resolveFiles
	}
	if options.Sample != nil {
		p.Plan.Sample = p.sample
	}
	return p
}

func (p *planner) sample(relation *catalog.Object) *Sample {
	if _, taken := p.samples[relation.ID]; !taken {
		if p.samples == nil {
			p.samples = map[catalog.ID]*Sample{}
		}
		p.samples[relation.ID] = p.options.Sample(relation)
	}
	return p.samples[relation.ID]
}

func (p *planner) resolveFiles(call FilesCall) ([]types.Column, error) {
	if p.requireConnectors("call read_files"); p.failed() {
		return nil, p.Err()
	}
	return p.options.ResolveFiles(call)
}

func (p *planner) failed() bool { return p.Err() != nil }

func (p *planner) statement(statement ast.Statement) Statement {
	switch s := statement.(type) {
	case *ast.Read:
		return p.query(s.Query)
	case *ast.Insert:
		return p.insert(s)
	case *ast.Update:
		return p.update(s)
	case *ast.Delete:
		return p.delete(s)
	case *ast.CopyFrom:
		return p.copyFrom(s)
	case *ast.CopyTo:
		return p.copyTo(s)
	case *ast.Subscribe:
		return p.subscribe(s)
	case *ast.Truncate:
		return p.truncate(s)
	case ast.Definition:
		return p.define(s)
	case *ast.Explain:
		return p.explain(s)
	case *ast.ExplainRow:
		return p.explainRow(s)
	case *ast.CheckView:
		return p.checkView(s)
	case *ast.ExplainView:
		return p.explainView(s)
	}
	p.Failf(0, sqlerr.InternalError, "a statement of type %T has no plan", statement)
	return nil
}

// physical optimises and lowers a relation, once the whole statement is bound.
// The plan has the relation's columns, and then the extra ones.
func (p *planner) physical(r *bind.Relation, extra ...logical.ColumnID) plan.Node {
	if p.lowerer.Parameters = p.Parameters(); p.failed() {
		return nil
	}
	p.Plan.Root, p.Plan.Output = r.Node, append(r.IDs(), extra...)
	if err := rules.Apply(p.Plan, p.options.DisabledRules); err != nil {
		p.Fail(0, err)
		return nil
	}
	root := p.lowerer.Plan()
	if p.lowerer.Layouts != nil {
		p.printer = explain.New(root, p.Plan, p.lowerer.Layouts, p.options.Zone)
	}
	return root
}

// scalar lowers an expression that reads no column, or gives nil for nil.
func (p *planner) scalar(e *logical.Expr) plan.Expr {
	if p.lowerer.Parameters = p.Parameters(); e == nil || p.failed() {
		return nil
	}
	return p.lowerer.Expr(new(logical.Folder).Fold(e), nil)
}

func (p *planner) query(q *ast.Query) *Query {
	r := p.TopLevel(q)
	ids, order := r.IDs(), slices.Concat(r.Order, p.WrittenOrder(r))
	for _, key := range order {
		if !slices.Contains(ids, key.Column) {
			ids = append(ids, key.Column)
		}
	}
	p.Plan.Order, p.Plan.Offset, p.Plan.Limit = r.Order, r.Offset, r.Limit
	query := &Query{
		Plan: p.physical(r, ids[len(r.Columns):]...), Columns: r.Describe(), Origins: p.Origins(r),
		Order: lower.SortKeys(order, ids), Offset: p.scalar(r.Offset), Limit: p.scalar(r.Limit),
	}
	if len(r.Order) == 0 {
		query.Order, query.Arrival = nil, query.Order
	}
	return query
}
