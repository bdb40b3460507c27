package engine

import (
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Prepared is a statement that a session can run any number of times. It is
// planned again when the catalog or the zone has changed.
type Prepared struct {
	Statement  Statement
	Parameters []types.Type
	// ReturnsRows says that the statement gives rows, of these Columns.
	ReturnsRows bool
	Columns     []types.Column
	// Copy is set when the rows are those of COPY TO STDOUT.
	Copy *types.CopyFormat
	// Subscribes says that the rows go on until the statement is cancelled.
	Subscribes bool
	// Writes says that the statement is INSERT, UPDATE or DELETE.
	Writes bool

	// planned is nil for an ast.Command.
	planned planner.Statement
	catalog *catalog.Catalog
	zone    *time.Location
	reads   readSet
}

// readSet is what a plan reads.
type readSet struct {
	// named lists the relations and indexes in the plan.
	named []catalog.ID
	// inputs lists the tables and sources under them, at any depth.
	inputs []*catalog.Object
	scans  bool
}

func newReadSet(cat *catalog.Catalog, root plan.Node) (reads readSet) {
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			if n.Relation != plan.ClockID {
				reads.named, reads.scans = append(reads.named, catalog.ID(n.Relation)), true
			}
		case *plan.Lookup:
			reads.named = append(reads.named, catalog.ID(n.Relation), catalog.ID(n.Index))
		}
	})
	if len(reads.named) > 0 {
		reads.inputs = slices.DeleteFunc(cat.Upstream(reads.named...), func(o *catalog.Object) bool {
			return o.Kind != catalog.Table && o.Kind != catalog.Source
		})
	}
	return reads
}

// validIn reports whether everything that the plan names is in a catalog.
func (r readSet) validIn(cat *catalog.Catalog) bool {
	return !slices.ContainsFunc(r.named, func(id catalog.ID) bool { return cat.ByID(id) == nil })
}

// Prepare plans a statement. Parameters of type Unknown, and those beyond the
// given ones, are inferred.
func (s *Session) Prepare(statement Statement, parameters []types.Type) (*Prepared, error) {
	p := &Prepared{Statement: statement, Parameters: parameters}
	err := s.checkNotFailed(statement)
	if err == nil {
		err = sqlerr.Guard(func() error { return s.plan(p) })
	}
	if err != nil {
		s.Fail()
		return nil, err
	}
	return p, nil
}

// currentCatalog returns the catalog that the session's next statement sees.
func (s *Session) currentCatalog() *catalog.Catalog {
	if t := s.transaction; t != nil && t.snapshot != nil {
		return catalogOf(t.snapshot)
	}
	return s.engine.catalog.Load()
}

func (s *Session) plan(p *Prepared) error {
	cat := s.currentCatalog()
	if command, ok := p.Statement.(ast.Command); ok {
		columns, err := commandColumns(command)
		p.ReturnsRows, p.Columns, p.catalog, p.zone = columns != nil, columns, cat, s.zone
		return err
	}
	options := planner.Options{Zone: s.zone, Parameters: p.Parameters, DisabledRules: s.engine.options.Testing.DisabledRules}
	planned, err := planner.Plan(cat, p.Statement, options)
	if err != nil {
		return err
	}
	p.planned, p.Parameters, p.catalog, p.zone = planned.Statement, planned.Parameters, cat, s.zone
	if copyTo, ok := p.planned.(*planner.CopyTo); ok {
		p.planned, p.Copy = copyTo.Rows, &copyTo.Format
	}
	var root plan.Node
	switch statement := p.planned.(type) {
	case *planner.Query:
		p.ReturnsRows, p.Columns, root = true, statement.Columns, statement.Plan
	case *planner.Subscribe:
		p.ReturnsRows, p.Columns, p.Subscribes, root = true, subscriptionColumns(statement), true, livePlan(statement.Live)
	case *planner.Explain:
		p.ReturnsRows, p.Columns = true, textColumns("QUERY PLAN")
	case *planner.Insert:
		p.Writes, root = true, statement.Rows
	case *planner.Update:
		p.Writes, root = true, statement.Rows
	case *planner.Delete:
		p.Writes, root = true, statement.Rows
	case *planner.CreateMaterializedView:
		root = statement.Plan
	case *planner.CreateSink:
		root = livePlan(statement.Live)
	}
	if root != nil {
		p.reads = newReadSet(cat, root)
	}
	return nil
}

// refresh plans p again if it is out of date.
func (s *Session) refresh(p *Prepared) error {
	if p.catalog == s.currentCatalog() && p.zone == s.zone {
		return nil
	}
	fresh := Prepared{Statement: p.Statement, Parameters: p.Parameters}
	if err := s.plan(&fresh); err != nil {
		return err
	}
	if !slices.Equal(types.ColumnTypes(fresh.Columns), types.ColumnTypes(p.Columns)) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").WithHint("Prepare the statement again.")
	}
	*p = fresh
	return nil
}

// livePlan returns a plan that reads what live does.
func livePlan(live planner.Live) plan.Node {
	if live.Plan != nil {
		return live.Plan
	}
	return scanAll(live.Relation.ID, live.Relation.Columns)
}

func scanAll(id catalog.ID, columns []types.Column) *plan.Scan {
	scan := &plan.Scan{Schema: types.ColumnTypes(columns), Relation: plan.ID(id)}
	for i := range columns {
		scan.Columns = append(scan.Columns, i)
	}
	return scan
}

func textColumns(names ...string) []types.Column {
	columns := make([]types.Column, len(names))
	for i, name := range names {
		columns[i] = types.Column{Name: name, Type: types.Of(types.Text)}
	}
	return columns
}
