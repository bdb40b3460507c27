package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// transaction reads one snapshot plus its own writes and definitions, in tables
// and in views, and commits them in one epoch: see history.go and commit.go.
type transaction struct {
	began            int64
	readOnly, failed bool
	// implicit says that no BEGIN began it, and that it ends with its group.
	implicit bool
	// snapshot and workspace are empty until the first statement that needs them.
	snapshot *dataflow.Snapshot
	workspace
	history    []*action
	savepoints []savepoint
	// headStart is nil until it has had one. Unforked has the last of its actions, which only that has stepped.
	headStart *headStart
	unforked  []*action
	// deferring has what SET CONSTRAINTS has said of foreign keys.
	deferring map[catalog.ID]bool
	// undo and endings have what onRollback and onEnd were given.
	undo, endings []func()
}

// onRollback has undo called if the transaction, or a savepoint that is open now,
// is rolled back. The latest goes first. Outside a transaction it does nothing.
func (s *Session) onRollback(undo func()) {
	if t := s.transaction; t != nil {
		t.undo = append(t.undo, undo)
	}
}

// onEnd has action called when the open transaction ends, after any rollback. The latest goes first.
func (s *Session) onEnd(action func()) {
	s.transaction.endings = append(s.transaction.endings, action)
}

// unwind calls the actions after the first so many, latest first, and takes them off the list.
func unwind(actions *[]func(), keep int) {
	due := slices.Clone((*actions)[keep:])
	*actions = (*actions)[:keep]
	for _, action := range slices.Backward(due) {
		action()
	}
}

// TransactionStatus returns 'I' outside a transaction, 'T' in one, and 'E' in
// one that has failed.
func (s *Session) TransactionStatus() byte {
	switch {
	case s.transaction == nil:
		return 'I'
	case s.transaction.failed:
		return 'E'
	}
	return 'T'
}

// Fail fails the open transaction, if any, for an error that the caller met.
func (s *Session) Fail() {
	if s.transaction != nil {
		s.transaction.failed = true
	}
}

// Group says whether more statements follow the next one in its group: a message
// with several, or a pipeline up to its Sync. A group's changes commit together,
// at EndGroup, or else before a subscription or a statement about connectors.
func (s *Session) Group(more bool) { s.grouping = more }

// EndGroup commits a group's writes, or rolls them back if it has failed.
func (s *Session) EndGroup(ctx context.Context) error {
	if s.grouping = false; s.transaction == nil || !s.transaction.implicit {
		return nil
	}
	prepared, err := s.Prepare(ctx, endOfGroup, nil)
	if err == nil {
		_, err = s.Execute(ctx, prepared, nil, nil)
	}
	return err
}

var endOfGroup = &ast.Transaction{Action: ast.Commit}

// joinGroup begins or commits the group's transaction, as the statement needs.
func (x *execution) joinGroup() error {
	if x.stream != nil {
		return nil
	}
	switch x.Statement.(type) {
	case *ast.CreateSource, *ast.CreateSink, *ast.Sync, *ast.AlterConnector, *ast.Subscribe:
		return x.commitImplicit()
	case *ast.CopyTo:
		if x.Subscribes {
			return x.commitImplicit()
		}
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Truncate, *ast.CopyFrom, *ast.Set, *ast.Declare, ast.Definition:
		x.joinImplicit()
	}
	return nil
}

func (s *Session) joinImplicit() {
	if s.grouping && s.transaction == nil {
		s.begin()
		s.transaction.implicit = true
	}
}

func (x *execution) commitImplicit() (err error) {
	if t := x.transaction; t != nil && t.implicit {
		_, err = x.finish(true)
	}
	return err
}

func (s *Session) begin() {
	s.transaction = &transaction{began: s.engine.now(), readOnly: s.readOnlyByDefault}
}

func (s *Session) endTransaction() {
	t := s.transaction
	if t == nil {
		return
	}
	s.transaction = nil
	unwind(&t.undo, 0)
	unwind(&t.endings, 0)
	for _, a := range t.history {
		switch done := a.repeatable.(type) {
		case *pastWrite:
			closeAll(done.sets)
		case *catalogChange:
			done.close()
		}
	}
	if s.counting.private = nil; t.snapshot != nil {
		t.snapshot.Release()
	}
}

// errTransactionFailed is the error of whatever does not end a failed transaction.
var errTransactionFailed = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

func (s *Session) checkNotFailed(statement Statement) error {
	if s.transaction == nil || !s.transaction.failed {
		return nil
	}
	if command, ok := statement.(*ast.Transaction); ok && slices.Contains([]ast.TransactionAction{ast.Commit, ast.Rollback, ast.RollbackTo}, command.Action) {
		return nil
	}
	return errTransactionFailed
}

func (s *Session) readOnly() bool {
	if s.transaction != nil {
		return s.transaction.readOnly
	}
	return s.readOnlyByDefault
}

func (s *Session) checkWritable(verb string) error {
	if s.readOnly() {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", strings.TrimSuffix(verb, " 0"))
	}
	return nil
}

func (s *Session) checkNoTransaction(what string) error {
	if s.transaction != nil {
		return sqlerr.Unsupported("%s inside a transaction", what).WithHint("Run it on its own; in a driver, turn autocommit on.")
	}
	return nil
}

// finish ends the transaction, and returns the tag that says how.
func (x *execution) finish(commit bool) (tag string, err error) {
	defer x.endTransaction()
	if t := x.transaction; commit && !t.failed {
		if err = x.commit(t); err == nil {
			t.undo = nil
			return string(ast.Commit), nil
		}
	}
	return string(ast.Rollback), err
}

// openTransaction readies the transaction's workspace for a statement that reads some inputs.
func (x *execution) openTransaction(inputs []*catalog.Object) error {
	t := x.transaction
	if t.snapshot == nil {
		t.snapshot = x.engine.graph.Snapshot()
		t.workspace = workspace{t.snapshot.Fork(), catalogOf(t.snapshot)}
	}
	if x.catalog != t.catalog {
		return errStalePlan
	}
	for _, input := range inputs {
		if input.Kind != catalog.Source {
			continue
		}
		if catalogOf(t.snapshot).ByID(input.ID) == nil {
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "source %q starts only when the transaction that creates it commits", input.Name).WithHint("Commit first.")
		}
		if s := x.engine.source(input.ID); s != nil && s.loadedAt() > t.snapshot.Epoch() {
			return cmp.Or(x.advance(), errStalePlan)
		}
	}
	return nil
}
