package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// recover opens the checkpoint, whose state it leaves on disk, and replays the log after it.
func (e *Engine) recover() error {
	last, lastObject, err := e.store.Counters()
	if err != nil {
		return err
	}
	if err := e.loadIdentity(); err != nil {
		return err
	}
	cat, definitions, err := e.loadCatalog(last, catalog.ID(lastObject))
	if err != nil {
		return err
	}
	e.lastID.Store(uint32(cat.LastID()))
	e.addSystemInputs()
	for _, d := range definitions {
		e.register(d)
	}
	// Whatever is in the log was committed, however much work it took.
	e.graph.LimitWork(false)
	defer e.graph.LimitWork(true)
	defer e.sequencer.stepper.clear()
	r := &replay{engine: e, catalog: cat}
	at, records := e.store.LastCheckpoint()
	if records == nil {
		err = r.rebuild(definitions, last)
	} else if err = r.restore(definitions, at, records); err == nil {
		err = r.run()
	}
	if err != nil {
		return err
	}
	if e.publish(last, cat, nil); records == nil && len(definitions) > 0 {
		if err := e.checkpoint(e.ctx); err != nil {
			return err
		}
	}
	return e.restartClock()
}

// replay steps the log through the graph. Epochs are stepped together unless a change log needs them apart.
type replay struct {
	engine  *Engine
	catalog *catalog.Catalog
	// open is the epoch whose records are being stepped.
	open int64
	// unfilled is empty unless there is no checkpoint: see recover_log.go.
	unfilled []fill
	rebuilds bool
}

// restore gives the graph and the change logs what a checkpoint has.
func (r *replay) restore(definitions []*definition, at int64, records map[string][]byte) error {
	e := r.engine
	if err := e.graph.Restore(records, planCodec(r.catalog)); err != nil {
		if failed, ok := errors.AsType[*dataflow.ViewError](err); ok && r.catalog.ByID(catalog.ID(failed.View)) != nil {
			object := r.catalog.ByID(catalog.ID(failed.View))
			return fmt.Errorf("%s %q: %w", object.Kind, object.Name, failed.Err)
		}
		return err
	}
	for _, d := range definitions {
		if _, has := d.inDataflow(); has && !e.graph.Has(plan.ID(d.object.ID)) {
			return fmt.Errorf("the checkpoint lacks %s %q", d.object.Kind, d.object.Name)
		}
		e.keepChanges(d, max(at, d.record.FollowedAt))
	}
	for _, id := range e.graph.Watched() {
		if e.sequencer.logs[catalog.ID(id)] == nil {
			e.graph.Unwatch(id)
		}
	}
	for id, log := range e.sequencer.logs {
		if err := log.restore(id, r.catalog.ByID(id).Columns, records); err != nil {
			return err
		}
	}
	r.open = at
	e.publish(at, r.catalog, nil)
	return nil
}

func (r *replay) run() error {
	wanted := func(relation uint32) bool { return r.relation(relation) != nil }
	if err := r.engine.store.Replay(wanted, r.add); err != nil {
		return err
	}
	return r.advance(math.MaxInt64)
}

// relation returns the input that the log names, or nil if it has been dropped.
func (r *replay) relation(id uint32) *catalog.Object {
	if catalog.ID(id) == clockRelation.ID {
		return clockRelation
	}
	return r.catalog.ByID(catalog.ID(id))
}

func (r *replay) add(epoch int64, relation uint32, record []byte) (err error) {
	e := r.engine
	followed := len(e.sequencer.logs) > 0
	if epoch != r.open && (followed || len(r.unfilled) > 0 && r.unfilled[0].at < epoch) {
		if err := r.advance(epoch); err != nil {
			return err
		}
	}
	r.open = epoch
	object := r.relation(relation)
	e.checkpoints.tail.bytes += int64(len(record))
	if r.rebuilds {
		record, err = e.inPresentLayout(object, epoch, record)
	}
	if e.sequencer.stepper.alone = true; err == nil {
		err = e.stepRecord(e.ctx, object, record)
	}
	if err != nil {
		return fmt.Errorf("epoch %d: %w", epoch, err)
	}
	if len(e.sequencer.logs) == 0 && e.graph.HasStepped() {
		// Nobody follows. Publishing each step lets its undo go.
		e.publish(epoch, r.catalog, nil)
	}
	return nil
}

// advance publishes what has been stepped, before the next epoch.
func (r *replay) advance(next int64) error {
	e := r.engine
	if err := e.takeStep(e.ctx); err != nil {
		return err
	}
	outputs, err := e.graph.Outputs()
	if err != nil {
		return err
	}
	e.publish(r.open, r.catalog, outputs)
	e.relieveChangeLogs()
	return r.fillBefore(next)
}
