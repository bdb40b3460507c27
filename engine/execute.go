package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// execution is one run of a statement.
type execution struct {
	*Session
	*Prepared
	guard  *memoryGuard
	ctx    context.Context
	cancel context.CancelCauseFunc
	env    *dataflow.Env
	client Client
	// detached has open give a state that later statements leave alone, and that outlasts the transaction.
	detached bool
	// stream is set if the statement gives its rows a few at a time.
	stream *stream
	// warnings has those of rows so far, and ended says that its expressions are now only computed again, for COMMIT.
	warnings []*sqlerr.Error
	ended    bool
	// observe is set for EXPLAIN ANALYZE.
	observe func([]dataflow.Operator)
}

// errStalePlan says that the catalog changed under a statement before it had any effect.
var errStalePlan = errors.New("the plan is out of date")

// Execute runs a statement, with a value for each of its parameters, and returns
// its command tag. Outside a transaction, its writes are on disk and in every
// view by then. Ending ctx cancels it. Every error is a *sqlerr.Error.
func (s *Session) Execute(ctx context.Context, p *Prepared, parameters []types.Value, client Client) (tag string, err error) {
	e := s.engine
	if err := e.enter(); err != nil {
		return "", err
	}
	defer e.users.Done()
	w := s.watch(ctx, !p.Subscribes && !p.waits)
	defer s.unwatch(w)
	now := e.now()
	if s.transaction != nil {
		now = s.transaction.began
	}
	x := &execution{Session: s, Prepared: p, ctx: w.ctx, cancel: w.cancel, guard: w.memory, client: client}
	s.noteActivity(p.Statement, w.cancel)
	defer s.noteActivity(nil, nil)
	x.env = &dataflow.Env{Env: functions.Env{Zone: s.zone, Now: now + types.UnixEpochMicros, System: &introspection{x: x}, Services: x}, Parameters: parameters}
	x.env.SearchBreadth, x.env.Warn = s.searchBreadth, x.warn
	for err = errStalePlan; errors.Is(err, errStalePlan); {
		err = sqlerr.Guard(func() (err error) {
			tag, err = x.run()
			return err
		})
	}
	x.ended = true
	for _, warning := range x.warnings {
		x.notify(Warning, warning)
	}
	if s.transaction == nil {
		s.endAlone(err != nil)
		err = cmp.Or(err, s.counting.awaitSaved())
	}
	if err == nil {
		return tag, nil
	}
	s.Fail()
	if cause := cmp.Or(e.Err(), context.Cause(w.ctx)); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	return "", explainViewError(err, e.catalog.Load())
}

func (x *execution) run() (string, error) {
	tag, err := x.dispatch()
	if err != nil {
		err = x.concealRows(err)
	}
	return tag, err
}

func (x *execution) dispatch() (string, error) {
	if err := x.checkNotFailed(x.Statement); err != nil {
		return "", err
	}
	if err := x.joinGroup(); err != nil {
		return "", err
	}
	if err := x.refresh(x.ctx, x.Prepared, x.env.Parameters); err != nil {
		return "", err
	}
	if err := x.checkNotRevoked(); err != nil {
		return "", err
	}
	if len(x.env.Parameters) != len(x.Parameters) {
		return "", sqlerr.New(sqlerr.UndefinedParameter, "the statement takes %d parameters, and was given %d", len(x.Parameters), len(x.env.Parameters))
	}
	if !x.mayStayAhead() {
		if err := x.catchUpFork(); err != nil {
			return "", err
		}
	}
	switch statement := x.planned.(type) {
	case nil:
		return x.runCommand(x.Statement.(ast.Command))
	case *planner.Query:
		return x.runQuery(statement)
	case *planner.Subscribe:
		return x.runSubscribe(statement)
	case *planner.Explain:
		return "EXPLAIN", x.runExplain(statement)
	case *planner.CheckView:
		return x.runCheckView(statement)
	case *planner.ExplainRow:
		return x.runExplainRow(statement)
	case *planner.Insert:
		return x.runWrite(insertion(statement))
	case *planner.Update:
		return x.runWrite(update(statement))
	case *planner.Delete:
		return x.runWrite(deletion(statement))
	case *planner.Truncate:
		return x.runTruncate(statement)
	case *planner.CopyFrom:
		return x.runCopyFrom(statement)
	}
	return x.runDefinition(x.planned.(*planner.Definition))
}

func (x *execution) runCommand(command ast.Command) (string, error) {
	if err := x.authorize(command); err != nil {
		return "", err
	}
	switch command := command.(type) {
	case *ast.Set:
		return x.runSet(command)
	case *ast.Show, *ast.ShowObjects, *ast.ShowCreate:
		return "SHOW", x.runShow(command)
	case *ast.Transaction:
		return x.runTransaction(command)
	case *ast.SetConstraints:
		return "SET CONSTRAINTS", x.runSetConstraints(command)
	case *ast.Lock:
		return "LOCK TABLE", x.runLock(command)
	case *ast.Vacuum:
		return x.runVacuum(command)
	case *ast.Nothing:
		return command.Tag, nil
	case *ast.Backup:
		return x.runBackup()
	case *ast.Sync:
		return "SYNC", x.runSync(command)
	case *ast.AlterConnector:
		return x.runAlterConnector(command)
	case *ast.Refresh:
		return x.runRefresh(command)
	case *ast.Checkpoint:
		return "CHECKPOINT", x.runCheckpoint()
	}
	return x.runSessionCommand(command)
}

// explainViewError names the view whose row failed.
func explainViewError(err error, cat *catalog.Catalog) *sqlerr.Error {
	var failed *dataflow.ViewError
	if errors.As(err, &failed) {
		if view := cat.ByID(catalog.ID(failed.View)); view != nil {
			explained := failed.Err.WithWhere("%s %q", view.Kind, view.Name)
			if explained.Hint == "" {
				explained.Hint = "Fix or delete the row, and the view recovers by itself."
			}
			return explained
		}
	}
	return sqlerr.From(err)
}

func countTag(verb string, rows int64) string { return verb + " " + strconv.FormatInt(rows, 10) }

func catalogOf(snapshot *dataflow.Snapshot) *catalog.Catalog {
	return snapshot.Attachment().(*catalog.Catalog)
}
