package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// anyIsolation accepts the weaker levels too, as serializable keeps all their promises.
var anyIsolation = only("serializable", "repeatable read", "read committed", "read uncommitted")

var transactionSettings = []setting{
	{name: "default_transaction_deferrable", initial: "off", assign: eitherWay, about: "Makes no difference: a transaction that only reads never waits or fails."},
	{name: "default_transaction_isolation", initial: "serializable", assign: anyIsolation, about: "Every transaction is serializable."},
	{name: "default_transaction_read_only", initial: "off", reported: true, assign: assignReadOnlyByDefault, about: "Transactions, and statements outside them, are read-only."},
	{name: "transaction_deferrable", initial: "off", outlastsReset: true, assign: only("off", "false", "on", "true"), about: "A transaction that only reads never waits or fails."},
	{name: "transaction_isolation", initial: "serializable", outlastsReset: true, assign: anyIsolation, about: "Every transaction is serializable."},
	{name: "transaction_read_only", initial: "off", outlastsReset: true, assign: assignReadOnly, show: func(s *Session) string { return onOrOff(s.readOnly()) }, about: "The transaction is read-only."},
}

func assignReadOnlyByDefault(s *Session, given string) (string, error) {
	value, err := eitherWay(s, given)
	if err == nil {
		s.readOnlyByDefault = value == "on"
	}
	return value, err
}

func assignReadOnly(s *Session, given string) (string, error) {
	value, err := eitherWay(s, given)
	if err != nil || s.transaction == nil {
		return value, err
	}
	return value, s.transaction.setModes(&ast.Transaction{ReadOnly: value == "on", ReadWrite: value == "off"})
}

func (t *transaction) setModes(modes *ast.Transaction) error {
	switch {
	case !modes.ReadWrite || !t.readOnly:
	case len(t.savepoints) > 0:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "cannot set transaction read-write mode inside a read-only transaction")
	case t.snapshot != nil:
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
	}
	t.readOnly = modes.ReadOnly || t.readOnly && !modes.ReadWrite
	return nil
}

// requireBlock fails outside a transaction that BEGIN began.
func (s *Session) requireBlock(what string) error {
	if s.transaction == nil || s.transaction.implicit {
		return outsideBlock(what)
	}
	return nil
}

func outsideBlock(what string) *sqlerr.Error {
	return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", what)
}

func (x *execution) runTransaction(command *ast.Transaction) (string, error) {
	switch command.Action {
	case ast.Begin:
		return x.runBegin(command)
	case ast.Commit, ast.Rollback:
		return x.runEnd(command)
	case ast.Savepoint:
		return "SAVEPOINT", x.runSavepoint(command)
	case ast.Release:
		return "RELEASE", x.runSavepoint(command)
	case ast.RollbackTo:
		return "ROLLBACK", x.runSavepoint(command)
	case ast.SetDefaultModes:
		if command.ReadOnly || command.ReadWrite {
			return "SET", x.setSetting("default_transaction_read_only", onOrOff(command.ReadOnly), false)
		}
	case ast.SetModes:
		if x.joinImplicit(); x.transaction != nil {
			return "SET", x.transaction.setModes(command)
		}
		x.notify(Warning, outsideBlock(string(command.Action)))
	}
	return "SET", nil
}

func (x *execution) runBegin(command *ast.Transaction) (string, error) {
	if x.transaction == nil {
		x.begin()
	} else if !x.transaction.implicit {
		x.notify(Warning, sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	tag := "BEGIN"
	if x.transaction.implicit = false; command.Start {
		tag = "START TRANSACTION"
	}
	return tag, x.transaction.setModes(command)
}

func (x *execution) runEnd(command *ast.Transaction) (string, error) {
	if err := x.requireBlock(string(command.Action) + " AND CHAIN"); err != nil && command.Chain {
		return "", err
	} else if err != nil && command != endOfGroup {
		x.notify(Warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	t := x.transaction
	if t == nil {
		return string(command.Action), nil
	}
	readOnly := t.readOnly
	tag, err := x.finish(command.Action == ast.Commit)
	if err == nil && command.Chain {
		x.begin()
		x.transaction.readOnly = readOnly
	}
	return tag, err
}

// runLock takes the snapshot and no lock: whatever the transaction goes on to
// read is as it would be under any lock, or COMMIT fails.
func (x *execution) runLock(command *ast.Lock) error {
	if x.joinImplicit(); x.transaction == nil {
		return outsideBlock("LOCK TABLE")
	}
	if err := x.openTransaction(nil); err != nil {
		return err
	}
	return x.requireRelations(command.Tables)
}

// runVacuum has nothing to do: old versions go when their last reader does, and plans use no statistics.
func (x *execution) runVacuum(command *ast.Vacuum) (string, error) {
	if command.OnlyAnalyzes {
		return "ANALYZE", x.requireRelations(command.Tables)
	}
	if x.transaction != nil {
		return "", sqlerr.New(sqlerr.ActiveSQLTransaction, "VACUUM cannot run inside a transaction block")
	}
	return "VACUUM", x.requireRelations(command.Tables)
}

func (x *execution) requireRelations(names []ast.Name) error {
	for _, name := range names {
		if x.catalog.Find(catalog.Relations, x.searchPath, name.Schema, name.Name) == nil {
			return sqlerr.New(sqlerr.UndefinedTable, "relation %q does not exist", name.String())
		}
	}
	return nil
}

// allKeys stands for every foreign key in transaction.deferring.
const allKeys catalog.ID = 0

// defers reports whether a foreign key is left to be checked at COMMIT.
func (t *transaction) defers(key *catalog.Object) bool {
	for _, id := range [...]catalog.ID{key.ID, allKeys} {
		if deferred, set := t.deferring[id]; set {
			return deferred && canDefer(key)
		}
	}
	return key.References.Deferred
}

func canDefer(key *catalog.Object) bool { return key.References.Deferrable || key.References.Deferred }

func (x *execution) runSetConstraints(command *ast.SetConstraints) error {
	if x.joinImplicit(); x.transaction == nil {
		x.notify(Warning, outsideBlock("SET CONSTRAINTS"))
		return nil
	}
	t := x.transaction
	before, deferring := t.deferring, map[catalog.ID]bool{allKeys: command.Deferred}
	if len(command.Names) > 0 {
		clear(deferring)
		maps.Copy(deferring, before)
	}
	for _, name := range command.Names {
		named := slices.DeleteFunc(x.catalog.Objects(), func(o *catalog.Object) bool {
			return o.Kind != catalog.Constraint && !o.Constrains || o.Name != name.Name || o.Schema != name.Schema && (name.Schema != "" || !slices.Contains(x.searchPath, o.Schema))
		})
		if len(named) == 0 {
			return sqlerr.New(sqlerr.UndefinedObject, "constraint %q does not exist", name.Name)
		}
		for _, key := range named {
			if deferring[key.ID] = command.Deferred; command.Deferred && (key.References == nil || !canDefer(key)) {
				return sqlerr.New(sqlerr.WrongObjectType, "constraint %q is not deferrable", name.Name)
			}
		}
	}
	t.deferring = deferring
	x.onRollback(func() { t.deferring = before })
	var sets []*changeSet
	for _, effect := range t.effects() {
		if w, ok := effect.(*pastWrite); ok {
			// Those of a table that has been altered since are left to COMMIT.
			sets = append(sets, slices.DeleteFunc(slices.Clone(w.sets), func(set *changeSet) bool { return t.catalog.ByID(set.relation.ID) != set.relation })...)
		}
	}
	skips := func(key *catalog.Object) bool { return !canDefer(key) || t.defers(key) }
	return referenceCheck{execution: x, catalog: cmp.Or(t.catalog, x.catalog), reader: t.fork, applied: true, skips: skips}.run(sets)
}
