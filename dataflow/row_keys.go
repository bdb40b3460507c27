package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/types"
)

// keyStretch is how many keys are encoded before any is hashed. Reading bytes that have only just been written stalls the processor.
const keyStretch = 128

// rowKeys is one worker's scratch for the keys of rows.
type rowKeys struct {
	data []byte
	keys []arrangement.Key
}

// of returns the keys in some columns of the rows from first on, up to a stretch of them or to end. They are valid until its next call.
func (k *rowKeys) of(b *batch.Batch, columns []int, first, end int) []arrangement.Key {
	count := min(end-first, keyStretch)
	if cap(k.keys) < count {
		k.keys, k.data = make([]arrangement.Key, min(2*count, keyStretch)), arrangement.Scratch()
	}
	keys, data := k.keys[:count], k.data[:0]
	plain := !slices.ContainsFunc(columns, func(column int) bool { return !isPlainWord(&b.Columns[column]) })
	var ends [keyStretch]uint32
	for i := range keys {
		if plain {
			for _, column := range columns {
				data = types.AppendWordKey(data, b.Columns[column].Words[first+i])
			}
		} else {
			data = b.AppendKey(data, columns, first+i)
		}
		ends[i] = uint32(len(data))
	}
	start := uint32(0)
	for i := range keys {
		keys[i], start = arrangement.KeyOf(data[start:ends[i]]), ends[i]
	}
	k.data = data
	return keys
}
