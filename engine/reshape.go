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

// A table that gains or loses a column is built again. A column whose type changes is dropped and added.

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

// endReshapedFollowers ends the subscriptions to a table whose columns have changed.
func (c *catalogChange) endReshapedFollowers() {
	if c.Reshape != nil && !slices.Equal(c.Reshape.Sources, inPlace(len(c.before.ByID(c.Reshape.Table).Columns))) {
		c.engine.endFollowers(c.Reshape.Table, c.reasonToEnd(nil))
	}
}

func inPlace(columns int) []int {
	positions := make([]int, columns)
	for i := range positions {
		positions[i] = i
	}
	return positions
}
