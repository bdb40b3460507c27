package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// pendingWrite is a statement of a transaction, with what it did to the fork.
type pendingWrite struct {
	write
	computed
	reads readSet
	env   *dataflow.Env
}

var errConflict = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").
	WithDetail("A table or source that this transaction read has changed since it began.").
	WithHint("The transaction might succeed if retried.")

// observe notes that the client is shown a result computed from some inputs. If
// the transaction has written to one, that also shows what its writes read.
func (t *transaction) observe(inputs []*catalog.Object) {
	add := func(objects []*catalog.Object) {
		for _, object := range objects {
			if !slices.Contains(t.observed, object) {
				t.observed = append(t.observed, object)
			}
		}
	}
	add(inputs)
	if slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return w.reads.changesAny(inputs) }) {
		for _, w := range t.writes {
			add(w.reads.inputs)
		}
	}
}

func (t *transaction) changeSets() (sets []*changeSet) {
	for _, w := range t.writes {
		sets = append(sets, w.sets...)
	}
	return sets
}

// commit makes a transaction take effect as if it had all run now. What its
// client observed must not have changed. What only its writes read may have:
// they are then computed again, and must affect as many rows as they reported
// and return the same ones. Foreign keys are checked against the present rows.
func (x *execution) commit(t *transaction) error {
	if !slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return w.rows > 0 || w.truncates }) {
		return nil
	}
	e, began := x.engine, t.snapshot.Epoch()
	return e.submit(x.ctx, func(ep *epoch) error {
		if e.changedSince(began, t.observed) || slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return !w.reads.validIn(ep.catalog) }) {
			return errConflict
		}
		err := x.commitWrites(ep, t)
		if err == nil {
			e.sequences.adopt(ep, t.restarted)
		}
		return err
	})
}

func (x *execution) commitWrites(ep *epoch, t *transaction) error {
	e := x.engine
	if !slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return e.changedSince(t.snapshot.Epoch(), w.reads.inputs) }) {
		return x.applyChecked(ep, t.changeSets())
	}
	if err := ep.requireUnused(); err != nil {
		return err
	}
	if err := sqlerr.Guard(func() error { return x.writeAgain(ep, t) }); err != nil {
		e.graph.Rollback()
		return err
	}
	e.log(ep, t.changeSets())
	return nil
}

// writeAgain steps a transaction's writes, after computing again each one that
// read what has changed, or what an earlier such one wrote.
func (x *execution) writeAgain(ep *epoch, t *transaction) error {
	e := x.engine
	var redone []*pendingWrite
	for _, w := range t.writes {
		if e.changedSince(t.snapshot.Epoch(), w.reads.inputs) || slices.ContainsFunc(redone, func(earlier *pendingWrite) bool { return earlier.reads.changesAny(w.reads.inputs) }) {
			reported := w.computed
			again := &execution{Session: x.Session, Prepared: &Prepared{reads: w.reads, catalog: w.reads.catalog}, ctx: x.ctx, env: w.env}
			if err := again.compute(w.write, e.graph, &w.computed); err != nil {
				return err
			}
			if w.rows != reported.rows && !w.truncates || w.digest != reported.digest {
				return errConflict
			}
			redone = append(redone, w)
		}
		if err := e.step(x.ctx, ep, w.env.Zone, w.sets); err != nil {
			return err
		}
	}
	return referenceCheck{execution: x, catalog: ep.catalog, reader: e.graph, applied: true}.run(t.changeSets())
}
