package dataflow

import (
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
)

// twinMerger adds up the identical rows of a batch, for an operator that makes much of each row.
type twinMerger struct {
	hashes []uint64
	// slots hold a row plus one.
	slots []int32
	diffs []int64
	sieve rowSieve
	// resting is how many batches pass as they are, after one that had few twins.
	resting int
}

// merge lends a batch with the same sum as b.
func (t *twinMerger) merge(b *batch.Batch) *batch.Batch {
	const tellingRows, rest = 64, 16
	if t.resting > 0 || b.Len() == 1 {
		t.resting = max(t.resting-1, 0)
		return b
	}
	t.addUp(b)
	merged := t.sieve.sift(&batch.Batch{Columns: b.Columns, Diffs: t.diffs})
	if b.Len() >= tellingRows && merged.Len() > b.Len()*3/4 {
		t.resting = rest
	}
	return merged
}

// addUp sets diffs to those of b, with each row's moved to its first twin.
func (t *twinMerger) addUp(b *batch.Batch) {
	size := bits.Len(uint(2 * b.Len()))
	t.hashes, t.slots = slices.Grow(t.hashes[:0], b.Len())[:b.Len()], slices.Grow(t.slots[:0], 1<<size)[:1<<size]
	clear(t.hashes)
	clear(t.slots)
	for i := range b.Columns {
		mixValues(t.hashes, &b.Columns[i])
	}
	t.diffs = append(t.diffs[:0], b.Diffs...)
	for row, hash := range t.hashes {
		for i := int(hash >> (64 - size)); ; i = (i + 1) & (len(t.slots) - 1) {
			if first := int(t.slots[i]) - 1; first < 0 {
				t.slots[i] = int32(row + 1)
				break
			} else if t.hashes[first] == hash && sameRows(b.Columns, first, b.Columns, row) {
				t.diffs[first], t.diffs[row] = t.diffs[first]+t.diffs[row], 0
				break
			}
		}
	}
}

// rowSieve leaves out the rows whose diffs are zero.
type rowSieve struct {
	kept *batch.Batch
	rows []int32
}

// sift returns b if it has none, and else lends a batch that borrows its data.
func (s *rowSieve) sift(b *batch.Batch) *batch.Batch {
	if !slices.Contains(b.Diffs, 0) {
		return b
	}
	if s.rows = s.rows[:0]; s.kept == nil {
		s.kept = batch.New(b.Types())
	}
	for row, diff := range b.Diffs {
		if diff != 0 {
			s.rows = append(s.rows, int32(row))
		}
	}
	s.kept.Gather(b, s.rows)
	return s.kept
}
