package batch

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// Size is the number of rows at which producers hand a batch on. Consumers
// accept any length.
const Size = 2048

// MaxBytes is the size at which they do so sooner. A value that several rows share counts for each.
const MaxBytes = 4 << 20

// Batch is a run of changes to a collection. Row i is inserted Diffs[i] times,
// or retracted if that is negative.
//
// A batch passed to a function is lent for the call: the callee neither changes
// nor keeps it, unless its contract says otherwise.
type Batch struct {
	Columns []types.Vector
	Diffs   []int64
}

// New returns an empty batch.
func New(columnTypes []types.Type) *Batch {
	b := &Batch{Columns: make([]types.Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i].Type = t
	}
	return b
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.Diffs) }

// Full reports whether b should be handed on, by its rows or by its bytes.
func (b *Batch) Full() bool {
	if len(b.Diffs) >= Size {
		return true
	}
	for i := range b.Columns {
		if len(b.Columns[i].Data) >= MaxBytes {
			return true
		}
	}
	return false
}

// Types returns the type of each column.
func (b *Batch) Types() []types.Type {
	result := make([]types.Type, len(b.Columns))
	for i := range b.Columns {
		result[i] = b.Columns[i].Type
	}
	return result
}

// Reset empties b and keeps its buffers.
func (b *Batch) Reset() {
	for i := range b.Columns {
		b.Columns[i].Reset()
	}
	b.Diffs = b.Diffs[:0]
}

// Truncate drops the rows from n on, along with a row that was begun in some
// columns and has no diff yet.
func (b *Batch) Truncate(n int) {
	for i := range b.Columns {
		b.Columns[i].Truncate(n)
	}
	b.Diffs = b.Diffs[:n]
}

// AppendRow adds a copy of a row of source with the given diff. Columns of
// source beyond those of b are left out.
func (b *Batch) AppendRow(source *Batch, row int, diff int64) {
	for i := range b.Columns {
		b.Columns[i].AppendFrom(&source.Columns[i], row)
	}
	b.Diffs = append(b.Diffs, diff)
}

// AppendValues adds a row given as one value for each column.
func (b *Batch) AppendValues(diff int64, values ...types.Value) {
	for i := range b.Columns {
		b.Columns[i].AppendValue(values[i])
	}
	b.Diffs = append(b.Diffs, diff)
}

// AppendRows adds copies of some rows of source, with their diffs.
func (b *Batch) AppendRows(source *Batch, rows []int32) {
	for i := range b.Columns {
		b.Columns[i].AppendRows(&source.Columns[i], rows)
	}
	b.Diffs = slices.Grow(b.Diffs, len(rows))
	for _, row := range rows {
		b.Diffs = append(b.Diffs, source.Diffs[row])
	}
}

// Clone returns a copy that shares nothing with b, and has little that its rows do not need.
func (b *Batch) Clone() *Batch {
	clone := &Batch{Columns: make([]types.Vector, len(b.Columns)), Diffs: slices.Clone(b.Diffs)}
	for i := range clone.Columns {
		clone.Columns[i] = b.Columns[i].Clone(b.Len())
	}
	return clone
}

// Gather makes b some rows of another batch, whose data it borrows.
func (b *Batch) Gather(source *Batch, rows []int32) {
	b.Diffs = slices.Grow(b.Diffs[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		b.Diffs[i] = source.Diffs[row]
	}
	for i := range b.Columns {
		b.Columns[i].Gather(&source.Columns[i], rows)
	}
}

// Bytes returns the memory that b's rows take.
func (b *Batch) Bytes() int {
	total := 8 * len(b.Diffs)
	for i := range b.Columns {
		column := &b.Columns[i]
		total += 8*(len(column.Words)+len(column.Nulls)) + len(column.Data)
	}
	return total
}

// Negated borrows the rows of b, with the opposite diffs.
func (b *Batch) Negated() *Batch {
	diffs := make([]int64, b.Len())
	for i, diff := range b.Diffs {
		diffs[i] = -diff
	}
	return &Batch{Columns: b.Columns, Diffs: diffs}
}
