package engine

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// recover rebuilds the state from the catalog records and the log. Tables and
// sources are loaded in bulk, and views then filled once from them, at the
// earliest epoch whose later changes a sink or a retaining view still needs.
// Epochs after that are replayed one by one, which regenerates the change logs.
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
	var derived []*definition
	for _, d := range definitions {
		e.register(d)
		if d.object.Kind != catalog.Table && d.object.Kind != catalog.Source {
			derived = append(derived, d)
		} else if err := e.addToGraph(e.ctx, d, 0); err != nil {
			return err
		}
	}
	r := replay{engine: e, catalog: cat, derived: derived, fillAt: min(last, e.earliestNeeded(definitions))}
	wanted := func(relation uint32) bool { return cat.ByID(catalog.ID(relation)) != nil }
	if err := e.store.Replay(wanted, r.add); err != nil {
		return err
	}
	if err := r.advance(math.MaxInt64); err != nil {
		return err
	}
	return e.publish(last, cat, nil)
}

func (e *Engine) earliestNeeded(definitions []*definition) int64 {
	earliest := int64(math.MaxInt64)
	for _, d := range definitions {
		if d.sink != nil && d.sink.progress.Delivered != 0 {
			earliest = min(earliest, d.sink.progress.Delivered)
		}
		if view, ok := d.statement.(*planner.CreateMaterializedView); ok && view.Retain > 0 {
			earliest = min(earliest, max(d.record.CreatedAt, e.now()-view.Retain.Microseconds()))
		}
	}
	return earliest
}

type replay struct {
	engine  *Engine
	catalog *catalog.Catalog
	// derived are the objects to fill once the inputs are as of fillAt.
	derived []*definition
	fillAt  int64
	filled  bool
	// open is the epoch whose records are being stepped.
	open int64
}

func (r *replay) add(epoch int64, relation uint32, record []byte) error {
	e := r.engine
	if epoch > r.fillAt && epoch != r.open {
		if err := r.advance(epoch); err != nil {
			return err
		}
	}
	if err := e.stepRecord(e.ctx, r.catalog.ByID(catalog.ID(relation)), record); err != nil {
		return fmt.Errorf("epoch %d: %w", epoch, err)
	}
	if !r.filled && e.sequencer.stepper.rows == 0 {
		// Nobody reads yet. Publishing each step lets its undo go.
		return e.publish(0, r.catalog, nil)
	}
	return nil
}

// advance publishes what has been stepped, and opens the next epoch.
func (r *replay) advance(next int64) error {
	e := r.engine
	if err := e.finishSteps(e.ctx); err != nil {
		return err
	}
	if !r.filled {
		for _, d := range r.derived {
			if err := e.addToGraph(e.ctx, d, r.fillAt); err != nil {
				return fmt.Errorf("%s %q: %w", d.object.Kind, d.object.Name, err)
			}
		}
		r.filled, r.open = true, r.fillAt
	}
	at := r.open
	r.open = next
	return e.publish(at, r.catalog, e.graph.Outputs())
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
	statements, err := Parse(record.SQL)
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
