package engine

import (
	"slices"

	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

type savepoint struct {
	name string
	// actions and undo are how long the transaction's lists were.
	actions, undo int
	readOnly      bool
}

func (x *execution) runSavepoint(command *ast.Transaction) error {
	if err := x.requireBlock(string(command.Action)); err != nil {
		return err
	}
	t := x.transaction
	if command.Action == ast.Savepoint {
		t.savepoints = append(t.savepoints, savepoint{command.Savepoint, len(t.history), len(t.undo), t.readOnly})
		return nil
	}
	for i, s := range slices.Backward(t.savepoints) {
		if s.name != command.Savepoint {
			continue
		}
		if t.savepoints = t.savepoints[:i]; command.Action == ast.RollbackTo {
			x.rollBackTo(s)
			t.savepoints = append(t.savepoints, s)
		}
		return nil
	}
	return sqlerr.New(sqlerr.InvalidSavepoint, "savepoint %q does not exist", command.Savepoint)
}

func (x *execution) rollBackTo(s savepoint) {
	t := x.transaction
	unwind(&t.undo, s.undo)
	if t.readOnly, t.failed = s.readOnly, false; s.actions == len(t.history) {
		return
	}
	if t.headStart != nil {
		// The sequencer has another, and will take it back.
		t.headStart = &headStart{}
	}
	for _, a := range t.history[s.actions:] {
		a.undone = true
	}
	t.history = append(t.history, &action{repeatable: rewind(s.actions), before: t.point()})
	t.rollBack(x.ctx, t.history[s.actions].before)
}
