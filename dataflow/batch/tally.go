package batch

import (
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/types"
)

// Tally adds up the diffs of identical rows. The zero value is empty.
type Tally struct {
	// Memory, if set, bounds it. It must then be Reset after use.
	Memory *spill.Account

	// rows are packed, in the order of their first change. Under the hash of each, sums has its sum and a 1.
	rows   spill.Log
	sums   spill.Table
	packed []byte
	// retracts says that some sum may be negative.
	retracts bool
}

// Len returns how many different rows have been added, whatever their sums.
func (t *Tally) Len() int { return t.sums.Len() }

// Add adds the changes of some batches.
func (t *Tally) Add(batches ...*Batch) {
	for _, b := range batches {
		for row, diff := range b.Diffs {
			t.AddRow(b, row, diff)
		}
	}
}

// AddRow adds a diff to a row of b.
func (t *Tally) AddRow(b *Batch, row int, diff int64) {
	t.packed = PackRow(t.packed[:0], b.Columns, row)
	t.AddPacked(t.packed, diff)
}

// AddPacked is AddRow for a packed row.
func (t *Tally) AddPacked(packed []byte, diff int64) {
	t.rows.Memory, t.sums.Memory, t.retracts = t.Memory, t.Memory, t.retracts || diff < 0
	hash := xxh3.Hash128(packed)
	before := t.sums.Get(hash)
	if t.sums.Set(hash, spill.Value{before[0] + diff, 1}); before[1] == 0 {
		t.rows.Add(packed)
	}
}

// Take returns the sum of a row of b, and makes it zero.
func (t *Tally) Take(b *Batch, row int) (sum int64) {
	t.packed = PackRow(t.packed[:0], b.Columns, row)
	hash := xxh3.Hash128(t.packed)
	if sum = t.sums.Get(hash)[0]; sum != 0 {
		t.sums.Set(hash, spill.Value{0, 1})
	}
	return sum
}

// EachPacked lends visit the rows whose sums have a sign, which is 1 or -1.
func (t *Tally) EachPacked(sign int64, visit func(packed []byte, sum int64) error) error {
	if sign < 0 && !t.retracts {
		return t.Memory.Err()
	}
	return t.rows.Each(func(_ int64, packed []byte) error {
		if sum := t.sums.Get(xxh3.Hash128(packed))[0]; sum*sign > 0 {
			return visit(packed, sum)
		}
		return nil
	})
}

// Each lends emit the rows whose sums are not zero, retractions first.
func (t *Tally) Each(columnTypes []types.Type, emit func(*Batch) error) error {
	if t.Len() == 0 {
		return t.Memory.Err()
	}
	b := New(columnTypes)
	for _, sign := range []int64{-1, 1} {
		err := t.EachPacked(sign, func(packed []byte, sum int64) error {
			if b.AppendPacked(packed, sum); !b.Full() {
				return nil
			}
			defer b.Reset()
			return emit(b)
		})
		if err != nil {
			return err
		}
	}
	if b.Len() == 0 {
		return nil
	}
	return emit(b)
}

// Reset empties the tally.
func (t *Tally) Reset() {
	t.rows.Reset()
	t.sums.Reset()
	t.retracts = false
}
