package delta

import "github.com/freshet-db/freshet/dataflow/batch"

// leavers is the rows of the files that a version removes, until rows of the
// files that it adds cancel them.
type leavers struct {
	// places has each packed row's place in counts.
	places map[string]int
	counts []copies
	packed []byte
	fresh  *batch.Batch
}

// copies counts a row: those that the engine has, and those from before start_version.
type copies struct{ sent, skipped int64 }

func (l *leavers) any() bool { return len(l.counts) > 0 }

// add takes stored rows.
func (l *leavers) add(rows *batch.Batch, withSkipped bool) {
	if l.places == nil {
		l.places, l.fresh = map[string]int{}, batch.New(rows.Types())
	}
	for row, diff := range rows.Diffs {
		l.packed = batch.PackRow(l.packed[:0], rows.Columns, row)
		place, known := l.places[string(l.packed)]
		if !known {
			place, l.counts = len(l.counts), append(l.counts, copies{})
			l.places[string(l.packed)] = place
		}
		if l.counts[place].sent += diff; diff == 0 && withSkipped {
			l.counts[place].skipped++
		}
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
		l.packed = batch.PackRow(l.packed[:0], rows.Columns, row)
		switch place, known := l.places[string(l.packed)]; {
		case known && l.counts[place].sent > 0:
			l.counts[place].sent--
		case known && l.counts[place].skipped > 0:
			l.counts[place].skipped--
			rows.Diffs[row] = 0
		default:
			l.fresh.AppendRow(rows, row, 1)
		}
	}
	return l.fresh
}

// retract sends the rows that nothing cancelled, by way of an empty batch.
func (l *leavers) retract(rows *batch.Batch, send func(*batch.Batch) error) error {
	for packed, place := range l.places {
		if sent := l.counts[place].sent; sent > 0 {
			rows.AppendPacked([]byte(packed), -sent)
		}
		if rows.Full() {
			if err := send(rows); err != nil {
				return err
			}
			rows.Reset()
		}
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
