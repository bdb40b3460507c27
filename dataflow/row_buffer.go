package dataflow

import (
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// rowBuffer is changes in copies of the batches that they came in. Most output has no two
// changes to one row, and a hash of each shows that without packing or sorting any.
type rowBuffer struct {
	batches []*batch.Batch
	// hashes has one for each row of those.
	hashes []uint64
	bytes  int
	// slots is for consolidated.
	slots []rowPlace
	slack arrangement.Slack
}

// rowPlace names a row of a rowBuffer. Its batch counts from 1.
type rowPlace struct{ batch, row, hash uint32 }

func (r *rowBuffer) add(b *batch.Batch) { r.hold(b.Clone()) }

// hold adds b itself, whose diffs addUp will change.
func (r *rowBuffer) hold(b *batch.Batch) {
	const columnBytes, rowBytes = 128, 32
	first := len(r.hashes)
	r.batches, r.bytes = append(r.batches, b), r.bytes+b.Bytes()+columnBytes*len(b.Columns)+rowBytes*b.Len()
	r.hashes = slices.Grow(r.hashes, b.Len())[:first+b.Len()]
	clear(r.hashes[first:])
	for i := range b.Columns {
		mixValues(r.hashes[first:], &b.Columns[i])
	}
}

// take moves the changes of another buffer into r.
func (r *rowBuffer) take(other *rowBuffer) {
	r.batches, r.hashes, r.bytes = append(r.batches, other.batches...), append(r.hashes, other.hashes...), r.bytes+other.bytes
	other.reset()
}

func (r *rowBuffer) reset() {
	const alwaysKept = 1 << 14
	if len(r.hashes) == 0 {
		return
	}
	if r.slack.Excessive(cap(r.hashes), len(r.hashes), alwaysKept) {
		*r = rowBuffer{}
	}
	clear(r.batches)
	r.batches, r.hashes, r.bytes = r.batches[:0], r.hashes[:0], 0
}

// moveTo packs the changes into a buffer that can overflow.
func (r *rowBuffer) moveTo(changes *changeBuffer) {
	var packed []byte
	for _, b := range r.batches {
		for row, diff := range b.Diffs {
			packed = batch.PackRow(packed[:0], b.Columns, row)
			changes.Add(arrangement.Key{Hash: arrangement.KeyOf(packed).Hash}, packed, diff)
		}
	}
	r.reset()
}

// bound moves the changes to files once they pass a limit. After an error they are in packed.
func (r *rowBuffer) bound(packed *changeBuffer, budget *memoryBudget) error {
	if int64(r.bytes+packed.Bytes()) <= budget.fillBytes/4 {
		return nil
	}
	r.moveTo(packed)
	return packed.overflow.Take(budget.disk.Store, &packed.Changes)
}

// consolidated empties r, and returns the sum of its changes, retractions first.
func (r *rowBuffer) consolidated() (sum []*batch.Batch) {
	const shortBatch = 256
	defer r.reset()
	if onlyInserts := r.addUp(); onlyInserts && (len(r.batches) == 1 || len(r.hashes) > shortBatch*len(r.batches)) {
		for _, b := range r.batches {
			if b = new(rowSieve).sift(b); b.Len() > 0 {
				sum = append(sum, b)
			}
		}
		return sum
	}
	var rows []int32
	for _, retractions := range [2]bool{true, false} {
		var out *batch.Batch
		for _, b := range r.batches {
			rows = rows[:0]
			for row, diff := range b.Diffs {
				if diff != 0 && diff < 0 == retractions {
					rows = append(rows, int32(row))
				}
			}
			if len(rows) == 0 {
				continue
			}
			if out == nil || out.Full() {
				out = batch.New(b.Types())
				sum = append(sum, out)
			}
			out.AppendRows(b, rows)
		}
	}
	return sum
}

// addUp moves the diff of each row to its first twin, and reports whether all diffs were positive.
func (r *rowBuffer) addUp() (onlyInserts bool) {
	const ahead = 16
	size := bits.Len(uint(len(r.hashes) * 3 / 2))
	r.slots = slices.Grow(r.slots[:0], 1<<size)[:1<<size]
	clear(r.slots)
	slots, hashes, onlyInserts := r.slots, r.hashes, true
	for number, b := range r.batches {
		for row, diff := range b.Diffs {
			if row+ahead < len(hashes) {
				prefetch.Slice(slots[hashes[row+ahead]>>(64-size):][:1])
			}
			hash := hashes[row]
			onlyInserts = onlyInserts && diff > 0
			for i := int(hash >> (64 - size)); ; i = (i + 1) & (len(slots) - 1) {
				if at := slots[i]; at.batch == 0 {
					slots[i] = rowPlace{uint32(number + 1), uint32(row), uint32(hash >> 16)}
					break
				} else if at.hash == uint32(hash>>16) && sameRows(r.batches[at.batch-1].Columns, int(at.row), b.Columns, row) {
					r.batches[at.batch-1].Diffs[at.row] += diff
					b.Diffs[row] = 0
					break
				}
			}
		}
		hashes = hashes[b.Len():]
	}
	return onlyInserts
}
