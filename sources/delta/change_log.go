package delta

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// fold adds up rows of a change log, whose last column is _diff.
func (e *epoch) fold(rows *batch.Batch) {
	last := len(rows.Columns) - 1
	for row, diff := range rows.Diffs {
		e.record = batch.PackRow(e.record[:0], rows.Columns[:last], row)
		e.folded[string(e.record)] += diff * rows.Columns[last].Words[row]
	}
}

// sendFolded gives the engine as many copies of each row as its diffs add up to.
// A log that was begun without its snapshot may add up to less than none, which is none.
func (e *epoch) sendFolded() error {
	for packed, diff := range e.folded {
		if diff == 0 {
			continue
		}
		hash := xxh3.HashString128(packed).Bytes()
		key := append([]byte{keyCount}, hash[:]...)
		stored, err := e.host.Get(key)
		if err != nil {
			return err
		}
		before, _ := binary.Varint(stored)
		if before+diff == 0 {
			e.change.Delete(key)
		} else {
			e.change.Put(key, binary.AppendVarint(nil, before+diff))
		}
		e.folded[packed] = max(before+diff, 0) - max(before, 0)
	}
	rows := batch.New(types.ColumnTypes(e.def.Columns))
	for _, sign := range []int64{-1, 1} {
		for packed, diff := range e.folded {
			if diff*sign > 0 {
				rows.AppendPacked([]byte(packed), diff)
			}
			if rows.Full() {
				if err := e.sendToEngine(rows); err != nil {
					return err
				}
				rows.Reset()
			}
		}
	}
	return e.sendToEngine(rows)
}
