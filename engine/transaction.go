package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// transaction reads one snapshot plus its own writes, in tables and in views,
// and commits them in one epoch: see commit.go.
type transaction struct {
	began            int64
	readOnly, failed bool
	// implicit says that no BEGIN began it, and that it ends with its group.
	implicit bool
	// snapshot and fork are nil until the first statement that needs them.
	snapshot *dataflow.Snapshot
	fork     *dataflow.Fork
	// observed has the tables and sources that the client has seen something of.
	observed []*catalog.Object
	writes   []*pendingWrite
	// restarted has the sequences that TRUNCATE has restarted, which count here until COMMIT.
	restarted map[catalog.ID]*counter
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
// with several, or a pipeline up to its Sync. A group's writes commit together,
// at EndGroup, or else before a statement that cannot run in a transaction.
func (s *Session) Group(more bool) { s.grouping = more }

// EndGroup commits a group's writes, or rolls them back if it has failed.
func (s *Session) EndGroup(ctx context.Context) error {
	if s.grouping = false; s.transaction == nil || !s.transaction.implicit {
		return nil
	}
	prepared, err := s.Prepare(endOfGroup, nil)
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
	case *ast.Prepare, *ast.Execute, *ast.Deallocate, *ast.Discard, *ast.Fetch, *ast.Close, *portalStep:
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Truncate, *ast.CopyFrom, *ast.Set, *ast.Declare:
		if x.grouping && x.transaction == nil {
			x.begin(false)
			x.transaction.implicit = true
		}
	case *ast.Read, *ast.Explain, *ast.ExplainView, *ast.Show, *ast.ShowObjects, *ast.ShowCreate, *ast.Transaction, *ast.Nothing:
	default:
		if t := x.transaction; t != nil && t.implicit && (x.Copy == nil || x.Subscribes) {
			_, err := x.finish(true)
			return err
		}
	}
	return nil
}

func (s *Session) begin(readOnly bool) {
	s.transaction = &transaction{began: s.engine.now(), readOnly: readOnly}
}

func (s *Session) endTransaction() {
	if t := s.transaction; t != nil {
		s.transaction = nil
		unwind(&t.undo, 0)
		unwind(&t.endings, 0)
		for _, w := range t.writes {
			closeAll(w.sets)
		}
		if t.snapshot != nil {
			t.snapshot.Release()
		}
	}
}

// ErrTransactionFailed is the error of whatever does not end a failed transaction.
var ErrTransactionFailed = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

func (s *Session) checkNotFailed(statement Statement) error {
	if s.transaction == nil || !s.transaction.failed {
		return nil
	}
	if command, ok := statement.(*ast.Transaction); ok && command.Action != ast.Begin {
		return nil
	}
	return ErrTransactionFailed
}

func (s *Session) checkWritable(verb string) error {
	if s.transaction != nil && s.transaction.readOnly {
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

func (x *execution) runTransaction(command *ast.Transaction) (string, error) {
	t := x.transaction
	switch explicit := t != nil && !t.implicit; {
	case command.Action == ast.Begin && explicit:
		x.notify(Warning, sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	case command.Action == ast.Begin && t != nil:
		t.implicit, t.readOnly = false, command.ReadOnly
	case command.Action == ast.Begin:
		x.begin(command.ReadOnly)
	default:
		if !explicit && command != endOfGroup {
			x.notify(Warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
		}
		if t != nil {
			return x.finish(command.Action == ast.Commit)
		}
	}
	return string(command.Action), nil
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

// openTransaction returns the state that the transaction reads.
func (x *execution) openTransaction() (dataflow.Reader, int64, error) {
	t := x.transaction
	if t.snapshot == nil {
		t.snapshot = x.engine.graph.Snapshot()
		t.fork = t.snapshot.Fork()
	}
	if x.catalog != catalogOf(t.snapshot) {
		return nil, 0, errStalePlan
	}
	for _, input := range x.reads.inputs {
		if s := x.engine.source(input.ID); s != nil && s.loadedAt() > t.snapshot.Epoch() {
			return nil, 0, errConflict.WithDetail("Source %q was still loading when this transaction began.", input.Name)
		}
	}
	return t.fork, t.snapshot.Epoch(), nil
}

// addToTransaction steps what a write computed over the transaction's fork, and takes its change sets.
func (x *execution) addToTransaction(w write, result *computed) error {
	var decoded stepper
	for _, set := range result.sets {
		if err := set.stage.Records(func(record []byte) error { return decoded.add(set.relation, record) }); err != nil {
			return err
		}
	}
	t := x.transaction
	if decoded.rows > 0 {
		if err := t.fork.Step(x.ctx, decoded.changes...); err != nil {
			return explainDuplicate(err, x.catalog, x.env.Zone)
		}
		if err := (referenceCheck{execution: x, catalog: x.catalog, reader: t.fork, applied: true, immediate: true}).run(result.sets); err != nil {
			return err
		}
	}
	pending := &pendingWrite{write: w, computed: *result, reads: x.reads, env: x.env}
	pending.returned, t.writes = nil, append(t.writes, pending)
	result.sets = nil
	return nil
}
