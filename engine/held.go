package engine

import (
	"slices"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// heldBatches has copies of the batches of a change while it is small, so
// that they are stepped without being encoded and decoded.
type heldBatches struct {
	batches []*batch.Batch
	copies  []*heldBatch
	bytes   int
}

// heldBatch has the bytes of all its columns in one buffer, since several may share theirs.
type heldBatch struct {
	batch.Batch
	data  []byte
	bytes int
}

var spareBatches = sync.Pool{New: func() any { return &heldBatch{} }}

// hold copies b, with NULL in the columns that are unused, which may be nil for none.
func hold(b *batch.Batch, unused []bool) *heldBatch {
	held := spareBatches.Get().(*heldBatch)
	held.Columns = slices.Grow(held.Columns[:0], len(b.Columns))[:len(b.Columns)]
	held.Diffs, held.data, held.bytes = append(held.Diffs[:0], b.Diffs...), held.data[:0], 8*b.Len()
	type place struct{ start, end int }
	places, last := make([]place, len(b.Columns)), -1
	for i := range b.Columns {
		from, to := &b.Columns[i], &held.Columns[i]
		if to.Type, to.Data = from.Type, nil; unused != nil && unused[i] {
			fillWithNulls(to, b.Len())
			continue
		}
		to.Words, to.Nulls = append(to.Words[:0], from.Words...), append(to.Nulls[:0], from.Nulls...)
		switch held.bytes += 8 * len(to.Words); {
		case len(from.Data) == 0:
		case last >= 0 && len(from.Data) == len(b.Columns[last].Data) && &from.Data[0] == &b.Columns[last].Data[0]:
			places[i] = places[last]
		default:
			places[i], last = place{len(held.data), len(held.data) + len(from.Data)}, i
			held.data = append(held.data, from.Data...)
		}
	}
	for i, p := range places {
		held.Columns[i].Data = held.data[p.start:p.end:p.end]
	}
	held.bytes += len(held.data)
	return held
}

func (h *heldBatches) add(held *heldBatch) {
	h.batches, h.copies, h.bytes = append(h.batches, &held.Batch), append(h.copies, held), h.bytes+held.bytes
}

func fillWithNulls(v *types.Vector, rows int) {
	for v.Resize(rows); len(v.Nulls) <= rows>>6; {
		v.Nulls = append(v.Nulls, ^uint64(0))
	}
	v.Truncate(rows)
}

func (h *heldBatches) release() {
	for _, held := range h.copies {
		spareBatches.Put(held)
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
