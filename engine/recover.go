package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
)

// recover rebuilds the state from the catalog records and the log. Tables and
// sources are loaded in bulk, and each view is filled once from them, as late as
// possible: at the end, unless a sink or a subscriber may need its changes after
// some epoch. From there on epochs are replayed one by one, which regenerates
// the change logs.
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
	r, needed := replay{engine: e, catalog: cat}, e.neededSince(definitions, last)
	for _, d := range definitions {
		e.register(d)
		if err := r.schedule(d, needed[d.object.ID]); err != nil {
			return fmt.Errorf("%s %q: %w", d.object.Kind, d.object.Name, err)
		}
	}
	slices.SortStableFunc(r.unfilled, func(a, b fill) int { return cmp.Compare(a.at, b.at) })
	defer e.sequencer.stepper.clear()
	wanted := func(relation uint32) bool { return r.relation(relation) != nil }
	if err := e.store.Replay(wanted, r.add); err != nil {
		return err
	}
	if err := r.advance(math.MaxInt64); err != nil {
		return err
	}
	for _, d := range definitions {
		if d.record.KeyedAt != 0 {
			e.graph.EnforceKey(plan.ID(d.object.ID), len(d.object.Key) > 0)
		}
	}
	if err := e.publish(last, cat, nil); err != nil {
		return err
	}
	return e.restartClock()
}

// neededSince returns, for each object, the epoch after which something needs its changes.
func (e *Engine) neededSince(definitions []*definition, last int64) map[catalog.ID]int64 {
	needed, unstored := map[catalog.ID]int64{}, map[catalog.ID]bool{}
	for _, d := range definitions {
		needed[d.object.ID], unstored[d.object.ID] = last, d.source != nil && d.source.settings.Unstored
	}
	for _, d := range slices.Backward(definitions) {
		since := needed[d.object.ID]
		if d.sink != nil && d.sink.progress.needs() != 0 {
			since = min(since, d.sink.progress.needs())
		}
		if span, first := d.retain(); span > 0 {
			since = min(since, max(first, e.now()-span.Microseconds()))
		}
		if slices.ContainsFunc(d.filledFrom(), func(id catalog.ID) bool { return unstored[id] }) {
			// Nothing will hold the rows to fill it from later.
			since = 0
		}
		needed[d.object.ID] = max(since, d.record.CreatedAt)
		for _, id := range d.object.DependsOn {
			needed[id] = min(needed[id], needed[d.object.ID])
		}
	}
	return needed
}

// fill is an object to add to the graph, or to start keeping the changes of, once its inputs are as of an epoch.
type fill struct {
	*definition
	at int64
}

type replay struct {
	engine   *Engine
	catalog  *catalog.Catalog
	unfilled []fill
	// open is the epoch whose records are being stepped.
	open int64
}

// relation returns the input that the log names, or nil if it has been dropped.
func (r *replay) relation(id uint32) *catalog.Object {
	if catalog.ID(id) == clockRelation.ID {
		return clockRelation
	}
	return r.catalog.ByID(catalog.ID(id))
}

// schedule adds a table or source to the graph, and has anything else filled as of an epoch.
func (r *replay) schedule(d *definition, at int64) (err error) {
	e := r.engine
	switch d.object.Kind {
	case catalog.Table, catalog.Source:
		if err = d.addTo(e.ctx, e.graph); d.record.KeyedAt != 0 {
			e.graph.EnforceKey(plan.ID(d.object.ID), false)
		}
		if d.record.FollowedAt == 0 {
			return err
		}
		// Its earlier changes may have had other columns.
		at = max(at, d.record.FollowedAt)
	case catalog.MaterializedView, catalog.Sink:
		if lenient := e.asConstrainedAt(r.catalog, d.object, at); lenient != r.catalog {
			_, d.build, err = planner.Replan(lenient, d.object, e.options.Testing.DisabledRules)
		}
	}
	if d.build != nil {
		r.unfilled = append(r.unfilled, fill{d, at})
	}
	return err
}

func (r *replay) add(epoch int64, relation uint32, record []byte) error {
	e := r.engine
	followed := len(e.sequencer.logs) > 0
	if epoch != r.open && (followed || len(r.unfilled) > 0 && r.unfilled[0].at < epoch) {
		if err := r.advance(epoch); err != nil {
			return err
		}
	}
	r.open = epoch
	object := r.relation(relation)
	record, err := e.inPresentLayout(object, epoch, record)
	if err == nil {
		err = e.stepRecord(e.ctx, object, record)
	}
	if err != nil {
		return fmt.Errorf("epoch %d: %w", epoch, err)
	}
	if len(e.sequencer.logs) == 0 && e.sequencer.stepper.rows == 0 {
		// Nobody follows yet. Publishing each step lets its undo go.
		return e.publish(epoch, r.catalog, nil)
	}
	return nil
}

// advance publishes what has been stepped, and fills what is due before the next epoch.
func (r *replay) advance(next int64) error {
	e := r.engine
	if err := e.takeStep(e.ctx); err != nil {
		return err
	}
	if err := e.publish(r.open, r.catalog, e.graph.Outputs()); err != nil {
		return err
	}
	for ; len(r.unfilled) > 0 && r.unfilled[0].at < next; r.unfilled = r.unfilled[1:] {
		due := r.unfilled[0]
		if !due.object.IsInput() {
			if err := due.addTo(e.ctx, e.graph); err != nil {
				return fmt.Errorf("%s %q: %w", due.object.Kind, due.object.Name, err)
			}
		}
		e.keepChanges(due.definition, due.at)
	}
	return nil
}
