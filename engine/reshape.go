package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// A table that gains or loses a column is built again, but its log is left as it
// is: recovery reads old changes in the new layout, with NULL in the added columns.
// Defaults in those columns are logged as an update of every row. A column whose
// type changes is dropped and added.

// gatherContent computes the rows of a table that is to be filled or reshaped.
func (c *catalogChange) gatherContent(reader dataflow.Reader) error {
	e := c.engine
	c.close()
	c.tape, c.filledRows = c.tape.Rewound(), 0
	c.env.Tape = c.tape
	defer func() { c.env.Tape = nil }()
	if c.Fill != nil {
		c.content = e.newChangeSet(c.Fill.Table)
		c.logged = []*changeSet{c.content}
		return reader.Query(c.ctx, c.query(c.Fill.Rows), func(b *batch.Batch) error {
			c.filledRows += countRows(b)
			return c.content.add(b)
		})
	}
	if c.Reshape == nil {
		return nil
	}
	old, table := c.before.ByID(c.Reshape.Table), c.after.ByID(c.Reshape.Table)
	columns := types.ColumnTypes(table.Columns)
	c.content = e.newChangeSet(table)
	store := func(b *batch.Batch) error { return c.content.add(rearranged(b, c.Reshape.Sources, columns)) }
	if c.Reshape.Generated != nil || c.Reshape.Conversions != nil || slices.ContainsFunc(c.Reshape.Defaults, func(value plan.Expr) bool { return value != nil }) {
		store = c.withDefaults(table)
	}
	return reader.Query(c.ctx, c.query(scanAll(old.ID, old.Columns)), store)
}

// withDefaults returns a function that gives old rows the values of the added columns.
func (c *catalogChange) withDefaults(table *catalog.Object) func(*batch.Batch) error {
	columns, row := types.ColumnTypes(table.Columns), slices.Clone(c.Reshape.Defaults)
	for i := range row {
		if row[i] == nil {
			row[i] = &plan.Column{Index: i, Type: columns[i]}
		}
	}
	complete, blank := dataflow.Projector(row, columns, c.env), c.engine.newChangeSet(table)
	generate := generator(table, c.Reshape.Generated, c.env)
	c.logged = []*changeSet{blank, c.content}
	var conversions []plan.Expr
	var converted []types.Type
	for _, conversion := range c.Reshape.Conversions {
		conversions, converted = append(conversions, conversion.Value), append(converted, columns[conversion.Column])
	}
	convert := dataflow.Projector(conversions, converted, c.env)
	return func(old *batch.Batch) error {
		if err := blank.add(rearranged(old, c.Reshape.Sources, columns).Negated()); err != nil {
			return err
		}
		return old.EachSingly(func(old *batch.Batch) error {
			values, _, err := convert(old)
			if err != nil {
				return err
			}
			b := rearranged(old, c.Reshape.Sources, columns)
			for i, conversion := range c.Reshape.Conversions {
				b.Columns[conversion.Column] = values.Columns[i]
			}
			b, _, err = complete(b)
			if err == nil {
				b, _, err = generate(b)
			}
			if err != nil {
				return err
			}
			return c.content.add(b)
		})
	}
}

// rearranged borrows from b the columns that have a source, and has NULL in the others.
func rearranged(b *batch.Batch, sources []int, columns []types.Type) *batch.Batch {
	out := batch.New(columns)
	out.Diffs = b.Diffs
	for i, source := range sources {
		if source != planner.Added {
			out.Columns[i] = b.Columns[source]
			continue
		}
		for range b.Diffs {
			out.Columns[i].AppendNull()
		}
	}
	return out
}

// reshapeLogged gives the epoch's earlier changes of a reshaped table its new columns.
func (r *redefinition) reshapeLogged(c *catalogChange) error {
	for i, old := range r.logged {
		if c.Reshape == nil || old.relation.ID != c.Reshape.Table || slices.Equal(c.Reshape.Sources, inPlace(len(old.relation.Columns))) {
			continue
		}
		set := r.engine.newChangeSet(c.after.ByID(old.relation.ID))
		set.unchecked, set.under, r.logged[i], r.made = old.unchecked, old.under, set, append(r.made, set)
		columns := types.ColumnTypes(set.relation.Columns)
		if err := old.each(func(b *batch.Batch) error { return set.add(rearranged(b, c.Reshape.Sources, columns)) }); err != nil {
			return err
		}
	}
	return nil
}

// noteHistory records what recovery must know of the past of an altered table.
func (c *catalogChange) noteHistory(ep *epoch) {
	e := c.engine
	for _, table := range c.changed {
		old, record := c.before.ByID(table.ID), e.sequencer.records[table.ID]
		if old == nil || record == nil || table.Kind != catalog.Table {
			continue
		}
		sources := inPlace(len(table.Columns))
		if c.Reshape != nil && c.Reshape.Table == table.ID {
			sources = c.Reshape.Sources
		}
		if !slices.Equal(sources, inPlace(len(old.Columns))) {
			record.Layouts = append(record.Layouts, layoutRecord{Until: ep.time, Columns: columnRecords(old.Columns), Sources: sources})
			e.endFollowers(table.ID, c.reasonToEnd(nil))
		}
		if len(table.Key) > 0 && !slices.EqualFunc(table.Key, old.Key, func(now, was int) bool { return sources[now] == was }) {
			record.KeyedAt = ep.time
		}
		for i, column := range table.Columns {
			if column.NotNull && (sources[i] == planner.Added || !old.Columns[sources[i]].NotNull) {
				record.NotNullAt = ep.time
			}
		}
	}
}

func inPlace(columns int) []int {
	positions := make([]int, columns)
	for i := range positions {
		positions[i] = i
	}
	return positions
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
