package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// recover rebuilds the state from the catalog records and the log. Tables and
// sources are loaded in bulk, and each view is filled once from them, as late as
// possible: at the end, unless a sink or a retain option needs its changes after
// some epoch. From there on epochs are replayed one by one, which regenerates
// the change logs.
func (e *Engine) recover() error {
	last, lastObject, err := e.store.Counters()
	if err != nil {
		return err
	}
	e.sequencer.lastObject = max(catalog.ID(lastObject), lastSystemID)
	cat, definitions, err := e.loadCatalog()
	if err != nil {
		return err
	}
	e.addSystemInputs()
	r, needed := replay{engine: e, catalog: cat}, e.neededSince(definitions, last)
	for _, d := range definitions {
		e.register(d)
		if d.object.Kind != catalog.Table && d.object.Kind != catalog.Source {
			r.unfilled = append(r.unfilled, fill{d, needed[d.object.ID]})
		} else if err := e.addToGraph(e.ctx, d, 0); err != nil {
			return err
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
	if err := e.publish(last, cat, nil); err != nil {
		return err
	}
	return e.restartClock()
}

// neededSince returns, for each object, the epoch after which something needs its changes.
func (e *Engine) neededSince(definitions []*definition, last int64) map[catalog.ID]int64 {
	needed := map[catalog.ID]int64{}
	for _, d := range definitions {
		needed[d.object.ID] = last
	}
	for _, d := range slices.Backward(definitions) {
		since := needed[d.object.ID]
		if d.sink != nil && d.sink.progress.Delivered != 0 {
			since = min(since, d.sink.progress.Delivered)
		}
		if view, ok := d.statement.(*planner.CreateMaterializedView); ok && view.Retain > 0 {
			since = min(since, e.now()-view.Retain.Microseconds())
		}
		needed[d.object.ID] = max(since, d.record.CreatedAt)
		for _, id := range d.object.DependsOn {
			needed[id] = min(needed[id], needed[d.object.ID])
		}
	}
	return needed
}

// fill is an object to add to the graph once its inputs are as of an epoch.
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

func (r *replay) add(epoch int64, relation uint32, record []byte) error {
	e := r.engine
	followed := len(e.sequencer.logs) > 0
	if epoch != r.open && (followed || len(r.unfilled) > 0 && r.unfilled[0].at < epoch) {
		if err := r.advance(epoch); err != nil {
			return err
		}
	}
	r.open = epoch
	if err := e.stepRecord(e.ctx, r.relation(relation), record); err != nil {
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
		if err := e.addToGraph(e.ctx, due.definition, due.at); err != nil {
			return fmt.Errorf("%s %q: %w", due.object.Kind, due.object.Name, err)
		}
	}
	return nil
}

func (e *Engine) loadCatalog() (cat *catalog.Catalog, definitions []*definition, err error) {
	cat = systemCatalog()
	err = e.store.Catalog(func(id uint32, encoded []byte) error {
		record := &objectRecord{}
		if err := json.Unmarshal(encoded, record); err != nil {
			return fmt.Errorf("catalog record %d: %w", id, err)
		}
		d, err := e.redefine(cat, catalog.ID(id), record)
		if err != nil {
			return fmt.Errorf("%s %q: %w", record.Kind, record.Name, err)
		}
		cat, definitions = cat.With(d.object), append(definitions, d)
		return nil
	})
	return cat, definitions, err
}

// redefine plans an object's statement again.
func (e *Engine) redefine(cat *catalog.Catalog, id catalog.ID, record *objectRecord) (*definition, error) {
	zone, err := types.LoadZone(record.Zone)
	if err != nil {
		return nil, err
	}
	statements, err := ParseDialect(cmp.Or(record.Dialect, ast.Postgres), record.SQL)
	if err != nil {
		return nil, err
	}
	planned, err := planner.Plan(cat, statements[0], planner.Options{Zone: zone, DisabledRules: e.options.Testing.DisabledRules})
	if err != nil {
		return nil, err
	}
	d := newDefinition(planned.Statement)
	d.record, d.object.ID, d.object.Name = record, id, record.Name
	switch statement := d.statement.(type) {
	case *planner.CreateSource:
		def, err := record.source(statement.Defaults, zone)
		if err == nil {
			err = e.defineSource(d, def)
		}
		if err != nil {
			return nil, err
		}
		return d, e.loadProgress(id, &d.source.progress)
	case *planner.CreateSink:
		if err := e.defineSink(d, record.sink(d.object)); err != nil {
			return nil, err
		}
		return d, e.loadProgress(id, &d.sink.progress)
	}
	return d, nil
}
