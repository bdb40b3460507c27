package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
)

// twinMerger adds up the identical rows of a batch, for an operator that makes much of each row.
type twinMerger struct {
	// summed has the columns of the batch at hand, and its own diffs.
	summed batch.Batch
	rows   rowBuffer
	sieve  rowSieve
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
	t.summed = batch.Batch{Columns: b.Columns, Diffs: append(t.summed.Diffs[:0], b.Diffs...)}
	t.rows.hold(&t.summed)
	t.rows.addUp()
	t.rows.reset()
	merged := t.sieve.sift(&t.summed)
	if b.Len() >= tellingRows && merged.Len() > b.Len()*3/4 {
		t.resting = rest
	}
	return merged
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
