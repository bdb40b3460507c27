package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
)

// pastWrite is a statement that changed tables, or failed to.
type pastWrite struct {
	past
	write
	computed
	// changes has its sets as the fork takes them.
	changes []dataflow.Change
	// lacksRows says that it was stepped by its keys alone, and has no sets until the fork catches up.
	lacksRows bool
}

func (w *pastWrite) dependsOn() []*catalog.Object {
	return slices.Concat(w.prepared.reads.inputs, w.prepared.reads.guarding)
}

func (w *pastWrite) repeat(r *rerun) error {
	reads := &w.prepared.reads
	if !reads.validIn(r.catalog) {
		return errRedefined
	}
	x, reported, doubtful := w.under(r.execution), w.computed, r.outdates(w.dependsOn())
	if doubtful && w.failure != "" {
		err := w.recompute(x, r.fork)
		if err == nil {
			err = x.stepChecked(&r.workspace, w, canDefer)
		}
		return w.check(err, true)
	}
	if r.outdates(reads.inputs) {
		err := w.recompute(x, r.fork)
		if err := w.check(err, (w.rows == reported.rows || w.truncates) && w.digest == reported.digest); err != nil {
			return err
		}
		r.redone = append(r.redone, reads.written...)
	}
	switch {
	case w.failure != "":
	case doubtful && r.history[r.position].undone:
		return w.check(x.stepChecked(&r.workspace, w, canDefer), true)
	case doubtful && r.writesLater(reads.guarding):
		// COMMIT checks only the sum of the writes, in which a violation could cancel out.
		return x.stepChecked(&r.workspace, w, canDefer)
	default:
		r.fork.Defer(w.changes...)
	}
	return nil
}

func (w *pastWrite) recompute(x *execution, reader dataflow.Reader) (err error) {
	if w.produce == nil {
		// The rows of COPY are what they were.
		return nil
	}
	if err = x.compute(w.write, reader, &w.computed); err == nil {
		w.changes, err = x.engine.forFork(w.sets)
	}
	w.returned = nil
	return err
}

func (r *rerun) writesLater(tables []*catalog.Object) bool {
	return slices.ContainsFunc(r.history[r.position+1:], func(a *action) bool {
		w, ok := a.repeatable.(*pastWrite)
		return ok && slices.ContainsFunc(tables, func(table *catalog.Object) bool { return slices.Contains(w.prepared.reads.written, table.ID) })
	})
}

// addToTransaction steps what a write has computed, ahead or over the transaction's fork,
// unless computing it failed, and takes its change sets.
func (x *execution) addToTransaction(statement write, result *computed, err error) error {
	t, w := x.transaction, &pastWrite{past: x.past(), write: statement, computed: *result}
	ahead := err == nil && x.stepAhead(w, w.sets)
	for _, set := range w.sets {
		set.letGo()
	}
	if ahead {
		w.returned, result.sets = nil, nil
		return nil
	}
	if err := x.catchUpFork(); err != nil {
		return err
	}
	before := t.point()
	if err == nil {
		w.changes, err = x.engine.forFork(w.sets)
	}
	if err == nil {
		err = x.stepChecked(&t.workspace, w, t.defers)
	}
	if w.failure = dataFailure(err); err == nil || w.failure != "" {
		w.returned, result.sets = nil, nil
		t.history = append(t.history, &action{repeatable: w, before: before, undone: err != nil})
	}
	return err
}

// stepChecked adds a write's changes to a workspace if they keep to its keys and foreign keys.
func (x *execution) stepChecked(to *workspace, w *pastWrite, skips func(key *catalog.Object) bool) error {
	if len(w.changes) == 0 {
		return nil
	}
	before := to.point()
	if err := to.fork.Step(x.ctx, w.changes...); err != nil {
		return explainDuplicate(err, x.catalog, x.env.Zone)
	}
	err := referenceCheck{execution: x, catalog: x.catalog, reader: to.fork, applied: true, skips: skips}.run(w.sets)
	if err != nil {
		to.rollBack(x.ctx, before)
	}
	return err
}
