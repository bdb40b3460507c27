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
	if slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return slices.Contains(inputs, w.table) }) {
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
// they are then computed again, and must affect as many rows as they reported.
func (x *execution) commit(t *transaction) error {
	if !slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return w.computed.rows > 0 }) {
		return nil
	}
	e, began := x.engine, t.snapshot.Epoch()
	return e.submit(x.ctx, func(ep *epoch) error {
		if e.changedSince(began, t.observed) || slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return !w.reads.validIn(ep.catalog) }) {
			return errConflict
		}
		if !slices.ContainsFunc(t.writes, func(w *pendingWrite) bool { return e.changedSince(began, w.reads.inputs) }) {
			return e.apply(x.ctx, ep, x.env.Zone, t.changeSets()...)
		}
		if err := ep.requireUnused(); err != nil {
			return err
		}
		if err := sqlerr.Guard(func() error { return x.writeAgain(ep, t.writes) }); err != nil {
			e.graph.Rollback()
			return err
		}
		e.log(ep, t.changeSets())
		return nil
	})
}

func (x *execution) writeAgain(ep *epoch, writes []*pendingWrite) error {
	for _, w := range writes {
		if reported := w.computed.rows; len(w.reads.inputs) > 0 {
			again := &execution{Session: x.Session, Prepared: &Prepared{reads: w.reads}, ctx: x.ctx, env: w.env}
			if err := again.compute(w.write, x.engine.graph, &w.computed); err != nil {
				return err
			}
			if w.computed.rows != reported {
				return errConflict
			}
		}
		if err := x.engine.step(x.ctx, ep, w.env.Zone, w.sets); err != nil {
			return err
		}
	}
	return nil
}
