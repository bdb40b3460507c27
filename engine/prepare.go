package engine

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// Prepared is a statement that a session can run any number of times. It is
// planned again when the catalog, or a setting that it depends on, has changed.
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
	// Writes says that the statement is INSERT, UPDATE, DELETE, TRUNCATE or a definition.
	Writes bool
	// Binary says which columns are in binary unless the client says otherwise. It may be nil.
	Binary []bool

	// planned is nil for an ast.Command.
	planned  planner.Statement
	catalog  *catalog.Catalog
	planning int
	reads    readSet
	// cache is that of main, the plan of a query's rows or of those that a write takes.
	main  plan.Node
	cache *dataflow.Cache
	// files has the calls of read_files.
	files map[plan.ID]sources.Definition
	// lastID is the id after which a definition's plan numbers its objects.
	lastID catalog.ID
	needs  []catalog.Need
	// needsValues says that each execution plans the statement again, with its values.
	needsValues bool
	// call is set for EXECUTE, DECLARE and FETCH.
	call *call
	// waits says that the statement takes rows from a subscription or a backup, and holds none.
	waits bool
}

// Prepare plans a statement. Parameters of type Unknown, and those beyond the
// given ones, are inferred.
func (s *Session) Prepare(ctx context.Context, statement Statement, parameters []types.Type) (*Prepared, error) {
	p := &Prepared{Statement: statement, Parameters: parameters, Writes: plannedWhenRun(statement)}
	err := s.checkNotFailed(statement)
	if err == nil && !plannedWhenRun(statement) {
		err = sqlerr.Guard(func() error { return s.plan(ctx, p, nil) })
	}
	if err != nil {
		s.Fail()
		return nil, err
	}
	return p, nil
}

// plannedWhenRun reports whether a statement has neither parameters nor a result,
// and may rest on what the statements prepared along with it will do.
func plannedWhenRun(statement Statement) bool {
	_, defines := statement.(ast.Definition)
	_, queries := statement.(*ast.CreateTableAs)
	return defines && !queries
}

func (s *Session) plannerOptions() planner.Options {
	return planner.Options{
		Zone: s.zone, SearchPath: s.searchPath, Sequences: &s.counting, IgnoreForeignKeys: s.ignoresForeignKeys,
		Role: s.userID(), SessionRole: s.sessionUser.ID, Settings: s, BaseDir: s.engine.options.BaseDir,
		DisabledRules: s.engine.options.Testing.DisabledRules, Sample: s.sample, SameAnswers: sameAnswers,
	}
}

// find returns the object of a kind with a name.
func (s *Session) find(cat *catalog.Catalog, kind ast.ObjectKind, name ast.Name) (*catalog.Object, error) {
	return planner.Find(cat, s.plannerOptions(), kind, name)
}

// currentCatalog returns the catalog that the session's next statement sees.
func (s *Session) currentCatalog() *catalog.Catalog {
	if t := s.transaction; t != nil && t.snapshot != nil {
		return t.catalog
	}
	return s.engine.catalog.Load()
}

func (s *Session) plan(ctx context.Context, p *Prepared, values []types.Value) error {
	cat := s.currentCatalog()
	if command, ok := p.Statement.(ast.Command); ok {
		p.catalog, p.planning = cat, s.planning
		return s.planCommand(ctx, p, command)
	}
	options := s.plannerOptions()
	options.Parameters, options.Values = p.Parameters, values
	options.ResolveFiles = func(call planner.FilesCall) ([]types.Column, error) { return s.resolveFiles(ctx, p, call) }
	numbered := cat
	if _, defines := p.Statement.(ast.Definition); defines {
		p.lastID, p.Writes = catalog.ID(s.engine.lastID.Load()), true
		numbered = cat.Reserving(p.lastID)
	}
	planned, err := planner.Plan(numbered, p.Statement, options)
	if err != nil {
		return err
	}
	p.planned, p.Parameters, p.catalog, p.planning = planned.Statement, planned.Parameters, cat, s.planning
	p.needsValues, p.needs = planned.NeedsValues, planned.Needs
	if copyTo, ok := p.planned.(*planner.CopyTo); ok {
		p.planned, p.Copy = copyTo.Rows, &copyTo.Format
	}
	p.reads = readSet{catalog: cat, expanded: planned.Expanded}
	switch statement := p.planned.(type) {
	case *planner.Query:
		p.ReturnsRows, p.Columns = true, statement.Columns
		p.main, p.cache = statement.Plan, &dataflow.Cache{}
		p.reads.add(statement.Plan)
	case *planner.Subscribe:
		p.ReturnsRows, p.Columns, p.Subscribes = true, statement.Result(), true
		p.reads.add(livePlan(statement.Live))
	case *planner.Explain:
		p.ReturnsRows, p.Columns = true, textColumns("QUERY PLAN")
		if statement.Query != nil {
			p.reads.add(statement.Query.Plan)
		}
	case *planner.CheckView:
		p.ReturnsRows, p.Columns = true, statement.Result()
		p.reads.add(scanAll(statement.View.ID, statement.View.Columns))
	case *planner.ExplainRow:
		p.ReturnsRows, p.Columns, p.reads.named = true, explainRowColumns, statement.Reads
	case *planner.Definition:
		p.reads.addDefinition(statement)
	default:
		p.describeWrite()
	}
	p.reads.findInputs()
	return s.engine.checkReadsStored(p)
}

func (p *Prepared) describeWrite() {
	var w *planner.Write
	switch statement := p.planned.(type) {
	case *planner.Insert:
		if w = &statement.Write; statement.Conflict != nil {
			p.reads.named = append(p.reads.named, w.Table.ID)
			for _, arbiter := range statement.Conflict.Arbiters {
				p.reads.named = append(p.reads.named, arbiter.Index.ID)
			}
			p.reads.add(statement.Conflict.Update)
		}
		p.reads.add(statement.Returned)
	case *planner.Update:
		w = &statement.Write
	case *planner.Delete:
		w = &statement.Write
	case *planner.CopyFrom:
		p.reads.addWrite(&statement.Write)
		return
	case *planner.Truncate:
		for _, table := range statement.Tables {
			p.reads.addWrite(&planner.Write{Table: table, Rows: scanAll(table.ID, table.Columns)})
		}
		p.Writes = true
		return
	}
	p.Writes, p.ReturnsRows, p.Columns = true, w.Returning != nil, w.Returning
	p.main, p.cache = w.Rows, &dataflow.Cache{}
	p.reads.addWrite(w)
}

// refresh plans p again if it is out of date. The plan of a definition serves once.
func (s *Session) refresh(ctx context.Context, p *Prepared, values []types.Value) error {
	if _, defines := p.Statement.(ast.Definition); !defines && !p.needsValues && p.catalog == s.currentCatalog() && p.planning == s.planning {
		return nil
	}
	fresh := Prepared{Statement: p.Statement, Parameters: p.Parameters}
	if err := s.plan(ctx, &fresh, values); err != nil {
		return err
	}
	if !slices.Equal(types.ColumnTypes(fresh.Columns), types.ColumnTypes(p.Columns)) {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").WithHint("Prepare the statement again.").
			Concerning(sqlerr.About{Routine: "RevalidateCachedQuery"})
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
