package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// span borrows the columns of b from first up to end.
func span(b *batch.Batch, first, end int) *batch.Batch {
	return &batch.Batch{Columns: b.Columns[first:end], Diffs: b.Diffs}
}

// columnsAt borrows the columns of b at the given positions.
func columnsAt(b *batch.Batch, positions []int) *batch.Batch {
	picked := &batch.Batch{Diffs: b.Diffs}
	for _, position := range positions {
		picked.Columns = append(picked.Columns, b.Columns[position])
	}
	return picked
}

func countRows(b *batch.Batch) (rows int64) {
	for _, copies := range b.Diffs {
		rows += copies
	}
	return rows
}

func pack(b *batch.Batch, row int) string { return string(batch.PackRow(nil, b.Columns, row)) }

func hasNull(b *batch.Batch, columns []int, row int) bool {
	return slices.ContainsFunc(columns, func(column int) bool { return b.Columns[column].IsNull(row) })
}

// lookUp lends emit some columns of the rows of a table that an index, or the
// table itself, has under keys. Those have the index's columns, in its order.
func (x *execution) lookUp(reader dataflow.Reader, table, index *catalog.Object, keys *batch.Batch, columns []int, emit func(*batch.Batch) error) error {
	if keys.Len() == 0 {
		return nil
	}
	return reader.Query(x.ctx, dataflow.Query{Plan: lookupOf(table, index, keys, columns), Env: x.env}, emit)
}

func lookupOf(table, index *catalog.Object, keys *batch.Batch, columns []int) *plan.Lookup {
	lookup := &plan.Lookup{Relation: plan.ID(table.ID), Index: plan.ID(index.ID), Columns: columns, Keys: make([][]plan.Expr, keys.Len())}
	for _, column := range columns {
		lookup.Schema = append(lookup.Schema, table.Columns[column].Type)
	}
	for row := range lookup.Keys {
		for i := range keys.Columns {
			lookup.Keys[row] = append(lookup.Keys[row], &plan.Constant{Value: keys.Columns[i].Value(row), Type: keys.Columns[i].Type})
		}
	}
	return lookup
}
