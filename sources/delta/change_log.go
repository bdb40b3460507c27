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
		e.folded.AddPacked(e.record, diff*rows.Columns[last].Words[row])
	}
}

// sendFolded gives the engine as many copies of each row as its diffs add up to.
// A log that was begun without its snapshot may add up to less than none, which is none.
func (e *epoch) sendFolded() error {
	defer e.folded.Reset()
	changes := batch.Tally{Memory: e.def.Memory}
	defer changes.Reset()
	count := func(packed []byte, diff int64) error {
		hash := xxh3.Hash128(packed).Bytes()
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
		changes.AddPacked(packed, max(before+diff, 0)-max(before, 0))
		return nil
	}
	for _, sign := range []int64{-1, 1} {
		if err := e.folded.EachPacked(sign, count); err != nil {
			return err
		}
	}
	return changes.Each(types.ColumnTypes(e.def.Columns), e.sendToEngine)
}
