package dataflow

import "github.com/freshet-db/freshet/dataflow/batch"

// repeater multiplies each diff by a column of its row. It is linear, and a
// change costs the same whatever the count.
type repeater struct {
	*site
	countColumn int
	out         *batch.Batch
}

func (r *repeater) push(_ int, b *batch.Batch) error {
	r.out.Reset()
	for row, diff := range b.Diffs {
		copies, err := multiplyCounts(diff, b.Columns[r.countColumn].Words[row])
		if err != nil {
			return err
		}
		if copies != 0 {
			r.out.AppendRow(b, row, copies)
		}
	}
	return r.emit(r.out)
}
