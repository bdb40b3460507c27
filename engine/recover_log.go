package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// rebuild is for a directory of format 1, which has no checkpoint and a whole log. Tables and
// sources are loaded in bulk, and each view is planned and filled once from them, as late as
// possible: at the end, unless a sink or a subscriber may need its changes after some epoch.
func (r *replay) rebuild(definitions []*definition, last int64) error {
	e := r.engine
	needed := e.neededSince(definitions, last)
	for _, d := range definitions {
		if err := r.schedule(d, needed[d.object.ID]); err != nil {
			return fmt.Errorf("%s %q: %w", d.object.Kind, d.object.Name, err)
		}
	}
	slices.SortStableFunc(r.unfilled, func(a, b fill) int { return cmp.Compare(a.at, b.at) })
	r.rebuilds = true
	if err := r.run(); err != nil {
		return err
	}
	for _, d := range definitions {
		if d.record.KeyedAt != 0 {
			e.graph.EnforceKey(plan.ID(d.object.ID), len(d.object.Key) > 0)
		}
	}
	return nil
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

// fillBefore fills what is due before an epoch.
func (r *replay) fillBefore(next int64) error {
	e := r.engine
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

// inPresentLayout returns a record that a relation logged in an epoch, with the columns that it has now.
func (e *Engine) inPresentLayout(relation *catalog.Object, epoch int64, record []byte) ([]byte, error) {
	stored := e.sequencer.records[relation.ID]
	if stored == nil {
		return record, nil
	}
	first := slices.IndexFunc(stored.Layouts, func(layout layoutRecord) bool { return epoch < layout.Until })
	if first < 0 {
		return record, nil
	}
	columns, err := columnsOf(stored.Layouts[first].Columns)
	if err != nil {
		return nil, err
	}
	b := batch.New(types.ColumnTypes(columns))
	if err := b.DecodeRecord(record); err != nil {
		return nil, err
	}
	sources := inPlace(len(relation.Columns))
	for _, layout := range slices.Backward(stored.Layouts[first:]) {
		for i, source := range sources {
			if source != planner.Added {
				sources[i] = layout.Sources[source]
			}
		}
	}
	return rearranged(b, sources, types.ColumnTypes(relation.Columns)).AppendRecord(nil), nil
}

// asConstrainedAt returns a catalog in which to plan a view that will be shown
// rows from an epoch on: one without the keys and NOT NULLs that came later.
func (e *Engine) asConstrainedAt(cat *catalog.Catalog, view *catalog.Object, at int64) *catalog.Catalog {
	var loosened []*catalog.Object
	late := false
	for _, object := range cat.Upstream(view.DependsOn...) {
		record := e.sequencer.records[object.ID]
		if record == nil || !object.Stored() {
			continue
		}
		derived := object.Kind == catalog.MaterializedView
		if object = object.Copy(); derived || record.KeyedAt > at {
			object.Key = nil
		}
		for i := 0; i < len(object.Columns) && (derived || record.NotNullAt > at); i++ {
			object.Columns[i].NotNull = false
		}
		loosened, late = append(loosened, object), late || max(record.KeyedAt, record.NotNullAt) > at
	}
	if !late {
		return cat
	}
	return cat.With(loosened...)
}
