package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// transaction reads one snapshot plus its own writes, in tables and in views,
// and commits them in one epoch if no relation that it read has changed.
type transaction struct {
	began            int64
	readOnly, failed bool
	// snapshot and fork are nil until the first statement that needs them.
	snapshot *dataflow.Snapshot
	fork     *dataflow.Fork
	read     []*catalog.Object
	writes   []*changeSet
	// settings are those to go back to on rollback.
	settings map[string]string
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

// Group begins a transaction around the statements of one message, if there are
// several and all can run in one. It returns the statement that ends it, to be
// run after them or after the first error; or else nil.
func (s *Session) Group(statements []Statement) Statement {
	if s.transaction != nil || len(statements) < 2 || slices.ContainsFunc(statements, func(statement Statement) bool { return !transactional(statement) }) {
		return nil
	}
	s.begin(false)
	return &ast.Transaction{Action: ast.Commit}
}

func (s *Session) begin(readOnly bool) {
	s.transaction = &transaction{began: s.engine.now(), readOnly: readOnly, settings: maps.Clone(s.settings)}
}

func (s *Session) endTransaction() {
	if t := s.transaction; t != nil {
		s.transaction = nil
		closeAll(t.writes)
		if t.snapshot != nil {
			t.snapshot.Release()
		}
	}
}

func (s *Session) checkNotFailed(statement Statement) error {
	if s.transaction == nil || !s.transaction.failed {
		return nil
	}
	if command, ok := statement.(*ast.Transaction); ok && command.Action != ast.Begin {
		return nil
	}
	return sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")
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
	t, tag := x.transaction, string(command.Action)
	switch {
	case command.Action == ast.Begin && t != nil:
		x.notify(Warning, sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
		return tag, nil
	case command.Action == ast.Begin:
		x.begin(command.ReadOnly)
		return tag, nil
	case t == nil:
		x.notify(Warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
		return tag, nil
	}
	defer x.endTransaction()
	var err error
	if command.Action == ast.Commit && !t.failed {
		if err = x.commitTransaction(); err == nil {
			return tag, nil
		}
	}
	x.restoreSettings(t.settings)
	return string(ast.Rollback), err
}

var errConflict = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").
	WithDetail("A table or source that this transaction read has changed since it began.").
	WithHint("The transaction might succeed if retried.")

func (x *execution) commitTransaction() error {
	t, e := x.transaction, x.engine
	if len(t.writes) == 0 {
		return nil
	}
	return e.submit(func(ep *epoch) error {
		if e.changedSince(t.snapshot.Epoch(), t.read) {
			return errConflict
		}
		return e.apply(x.ctx, ep, x.env.Zone, t.writes...)
	})
}

// openTransaction returns the state that the transaction reads, and notes what the statement reads in it.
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
		if !slices.Contains(t.read, input) {
			t.read = append(t.read, input)
		}
	}
	return t.fork, t.snapshot.Epoch(), nil
}

// addToTransaction steps change sets over the transaction's fork, and takes them.
func (x *execution) addToTransaction(sets *[]*changeSet) error {
	var decoded stepper
	for _, set := range *sets {
		if err := set.stage.Records(func(record []byte) error { return decoded.add(set.relation, record) }); err != nil {
			return err
		}
	}
	if decoded.rows == 0 {
		return nil
	}
	t := x.transaction
	if err := t.fork.Step(x.ctx, decoded.changes...); err != nil {
		return explainDuplicate(err, catalogOf(t.snapshot), x.env.Zone)
	}
	t.writes, *sets = append(t.writes, *sets...), nil
	return nil
}

// transactional reports whether a statement can run inside a transaction, and is no part of ending one.
func transactional(statement Statement) bool {
	switch statement.(type) {
	case *ast.Read, *ast.Insert, *ast.Update, *ast.Delete, *ast.CopyFrom, *ast.Set, *ast.Show:
		return true
	}
	return false
}
