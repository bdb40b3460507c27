package batch

import "github.com/freshet-db/freshet/sql/types"

// Tally adds up the diffs of identical rows. The zero value is empty.
type Tally struct {
	places map[string]int
	// rows are packed, in the order of their first change.
	rows   []string
	diffs  []int64
	packed []byte
}

// Len returns how many different rows have been added, whatever their sums.
func (t *Tally) Len() int { return len(t.rows) }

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
	if place, seen := t.places[string(packed)]; seen {
		t.diffs[place] += diff
		return
	}
	if t.places == nil {
		t.places = map[string]int{}
	}
	row := string(packed)
	t.places[row], t.rows, t.diffs = len(t.rows), append(t.rows, row), append(t.diffs, diff)
}

// Take returns the sum of a row of b, and makes it zero.
func (t *Tally) Take(b *Batch, row int) (sum int64) {
	t.packed = PackRow(t.packed[:0], b.Columns, row)
	if place, seen := t.places[string(t.packed)]; seen {
		sum, t.diffs[place] = t.diffs[place], 0
	}
	return sum
}

// Leaving returns the copies that each packed row has lost.
func (t *Tally) Leaving() map[string]int64 {
	lost := map[string]int64{}
	for i, diff := range t.diffs {
		if diff < 0 {
			lost[t.rows[i]] = -diff
		}
	}
	return lost
}

// Each lends emit the rows whose sums are not zero, retractions first.
func (t *Tally) Each(columnTypes []types.Type, emit func(*Batch) error) error {
	if len(t.rows) == 0 {
		return nil
	}
	b := New(columnTypes)
	for _, retractions := range []bool{true, false} {
		for i, diff := range t.diffs {
			if diff == 0 || diff < 0 != retractions {
				continue
			}
			if b.Full() {
				if err := emit(b); err != nil {
					return err
				}
				b.Reset()
			}
			t.packed = append(t.packed[:0], t.rows[i]...)
			b.AppendPacked(t.packed, diff)
		}
	}
	if b.Len() == 0 {
		return nil
	}
	return emit(b)
}
