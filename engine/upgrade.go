package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
)

// upgradeRecords completes, for good, the records of a directory that holds only
// the CREATE statement of each object. Nothing there has been altered, so running
// the statements in order of id finds what their names stand for.
func (e *Engine) upgradeRecords(cat *catalog.Catalog, lastEpoch int64) error {
	records, start := e.sequencer.records, cat
	for _, id := range slices.Sorted(maps.Keys(records)) {
		record := records[id]
		if record.Schema != nil {
			return nil
		}
		var err error
		if cat, err = withStatementOf(cat, id, record); err != nil {
			return fmt.Errorf("%s %q: %w", record.Kind, record.Name, err)
		}
	}
	if cat == start {
		return nil
	}
	changed, _ := cat.Since(start)
	ep := &epoch{time: lastEpoch, catalog: cat, write: e.store.Begin(lastEpoch)}
	e.putRecords(ep, changed)
	return ep.write.Commit()
}

func withStatementOf(cat *catalog.Catalog, id catalog.ID, record *objectRecord) (*catalog.Catalog, error) {
	stored, err := record.object(id)
	if err != nil {
		return nil, err
	}
	planned, err := planner.Plan(cat, stored.Statement, planner.Options{Zone: stored.Zone, ID: id})
	if err != nil {
		return nil, err
	}
	cat = planned.Statement.(*planner.Definition).Catalog
	object := cat.ByID(id).Copy()
	if object.Name = record.Name; object.Kind == catalog.Source {
		object.Columns, object.Key = stored.Columns, record.Connector.Key
	}
	return cat.With(object), nil
}
