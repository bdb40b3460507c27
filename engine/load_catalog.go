package engine

import (
	"encoding/json"
	"fmt"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
)

// loadCatalog reads the records of a store with the given counters. Each
// definition comes after those that it depends on.
func (e *Engine) loadCatalog(lastEpoch int64, lastID catalog.ID) (*catalog.Catalog, []*definition, error) {
	records := map[catalog.ID]*objectRecord{}
	err := e.store.Catalog(func(id uint32, encoded []byte) error {
		records[catalog.ID(id)] = &objectRecord{}
		if err := json.Unmarshal(encoded, records[catalog.ID(id)]); err != nil {
			return fmt.Errorf("catalog record %d: %w", id, err)
		}
		return nil
	})
	cat := systemCatalog().With(catalog.BuiltIn()...).Reserving(lastID).Supplying(e.options.Supplied.kernels())
	if e.sequencer.records = records; err == nil {
		err = e.upgradeRecords(cat, lastEpoch)
	}
	if err != nil {
		return nil, nil, err
	}
	objects := map[catalog.ID]*catalog.Object{}
	for id, record := range records {
		if objects[id], err = record.object(id); err != nil {
			return nil, nil, fmt.Errorf("%s %q: %w", record.Kind, record.Name, err)
		}
	}
	var definitions []*definition
	for _, object := range catalog.Ordered(objects) {
		if object.Statement == nil && object.On != 0 {
			object.Statement = objects[object.On].Statement
		}
		d, err := e.redefine(cat, object, records[object.ID])
		if err != nil {
			return nil, nil, fmt.Errorf("%s %q: %w", object.Kind, object.Name, err)
		}
		cat, definitions = cat.With(d.object), append(definitions, d)
	}
	return cat, definitions, nil
}

// redefine plans an object again, and reads its state.
func (e *Engine) redefine(cat *catalog.Catalog, object *catalog.Object, record *objectRecord) (d *definition, err error) {
	d = &definition{record: record}
	if d.object, d.build, err = planner.Replan(cat, object, e.options.Testing.DisabledRules); err != nil {
		return nil, err
	}
	switch object.Kind {
	case catalog.MaterializedView:
		// Its rows are arranged by the key that its stored plan had, whatever the planner now finds.
		d.object.Key = record.Key
		planner.RestoreExplained(d.object, record.Explained)
	case catalog.Source:
		def, err := record.source(d.build.(*planner.CreateSource).Defaults, object.Zone)
		if err == nil {
			err = e.defineSource(d, def)
		}
		if err != nil {
			return nil, err
		}
		return d, e.loadProgress(object.ID, &d.source.progress)
	case catalog.Sink:
		if err := e.defineSink(d, record.sink(d.object)); err != nil {
			return nil, err
		}
		return d, e.loadProgress(object.ID, &d.sink.progress)
	case catalog.Sequence:
		return d, e.loadProgress(object.ID, e.sequences.add(object))
	}
	return d, nil
}
