package delta

import (
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
)

// leavers is the rows of the files that a version removes, until rows of the
// files that it adds cancel them.
type leavers struct {
	// rows are packed, and counts has the copies of each under its hash.
	rows   spill.Log
	counts spill.Table
	packed []byte
	fresh  *batch.Batch
}

// The copies of a row are those that the engine has, and those from before start_version.
const sent, skipped = 0, 1

func newLeavers(memory *spill.Account) *leavers {
	return &leavers{rows: spill.Log{Memory: memory}, counts: spill.Table{Memory: memory}}
}

func (l *leavers) release() {
	l.rows.Reset()
	l.counts.Reset()
}

func (l *leavers) any() bool { return l.rows.Size() > 0 }

func (l *leavers) find(rows *batch.Batch, row int) (hash xxh3.Uint128, copies spill.Value) {
	l.packed = batch.PackRow(l.packed[:0], rows.Columns, row)
	hash = xxh3.Hash128(l.packed)
	return hash, l.counts.Get(hash)
}

// add takes stored rows.
func (l *leavers) add(rows *batch.Batch, withSkipped bool) {
	if l.fresh == nil {
		l.fresh = batch.New(rows.Types())
	}
	for row, diff := range rows.Diffs {
		hash, copies := l.find(rows, row)
		if copies == (spill.Value{}) {
			l.rows.Add(l.packed)
		}
		if copies[sent] += diff; diff == 0 && withSkipped {
			copies[skipped]++
		}
		l.counts.Set(hash, copies)
	}
}

// cancel returns those of rows that are new, which are valid until the next
// call. It gives the rows that stay skipped the diff 0.
func (l *leavers) cancel(rows *batch.Batch) *batch.Batch {
	if !l.any() {
		return rows
	}
	l.fresh.Reset()
	for row := range rows.Diffs {
		switch hash, copies := l.find(rows, row); {
		case copies[sent] > 0:
			copies[sent]--
			l.counts.Set(hash, copies)
		case copies[skipped] > 0:
			copies[skipped]--
			l.counts.Set(hash, copies)
			rows.Diffs[row] = 0
		default:
			l.fresh.AppendRow(rows, row, 1)
		}
	}
	return l.fresh
}

// retract sends the rows that nothing cancelled, by way of an empty batch.
func (l *leavers) retract(rows *batch.Batch, send func(*batch.Batch) error) error {
	err := l.rows.Each(func(_ int64, packed []byte) error {
		hash := xxh3.Hash128(packed)
		if copies := l.counts.Get(hash)[sent]; copies > 0 {
			rows.AppendPacked(packed, -copies)
			// A row that came first with no copies is in the log again.
			l.counts.Set(hash, spill.Value{})
		}
		if !rows.Full() {
			return nil
		}
		defer rows.Reset()
		return send(rows)
	})
	if err != nil {
		return err
	}
	return send(rows)
}

// negated returns the retractions of the stored rows that are not skipped.
func negated(rows *batch.Batch) *batch.Batch {
	retractions := batch.New(rows.Types())
	for row, diff := range rows.Diffs {
		if diff != 0 {
			retractions.AppendRow(rows, row, -diff)
		}
	}
	return retractions
}
