package engine

import (
	"slices"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// heldBatches has copies of the batches of a source's change while it is small, so
// that they are stepped without being encoded and decoded.
type heldBatches struct {
	batches []*batch.Batch
	bytes   int
}

var spareBatches = sync.Pool{New: func() any { return &batch.Batch{} }}

// add copies b, with NULL in the columns that are unused, which may be nil for none.
func (h *heldBatches) add(b *batch.Batch, unused []bool) {
	held := spareBatches.Get().(*batch.Batch)
	held.Columns = slices.Grow(held.Columns[:0], len(b.Columns))[:len(b.Columns)]
	held.Diffs = append(held.Diffs[:0], b.Diffs...)
	h.bytes += 8 * b.Len()
	for i := range b.Columns {
		from, to := &b.Columns[i], &held.Columns[i]
		if to.Type = from.Type; unused != nil && unused[i] {
			fillWithNulls(to, b.Len())
			continue
		}
		to.Words, to.Nulls, to.Data = append(to.Words[:0], from.Words...), append(to.Nulls[:0], from.Nulls...), append(to.Data[:0], from.Data...)
		h.bytes += 8*len(to.Words) + len(to.Data)
	}
	h.batches = append(h.batches, held)
}

func fillWithNulls(v *types.Vector, rows int) {
	for v.Resize(rows); len(v.Nulls) <= rows>>6; {
		v.Nulls = append(v.Nulls, ^uint64(0))
	}
	v.Truncate(rows)
}

func (h *heldBatches) release() {
	for _, b := range h.batches {
		spareBatches.Put(b)
	}
	*h = heldBatches{}
}

// stageIn adds the batches to a change set.
func (h *heldBatches) stageIn(set *changeSet) error {
	for _, b := range h.batches {
		if err := set.add(b); err != nil {
			return err
		}
	}
	return nil
}

// lendTo has an empty change set step the batches. With logged, it gets their records too.
func (h *heldBatches) lendTo(set *changeSet, logged bool) error {
	if set.decoded = h.batches; logged {
		return h.stageIn(set)
	}
	for _, b := range h.batches {
		set.rows += b.Len()
	}
	return nil
}
