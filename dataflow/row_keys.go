package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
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

// prefetchRows is for reading a stretch of rows one by one. They have more columns than the processor follows by itself.
func prefetchRows(columns []types.Vector, first, end int) {
	const few, mostBytes = 8, 64 * keyStretch
	if end-first < few {
		return
	}
	for i := range columns {
		prefetch.Slice(columns[i].Words[first:end])
	}
	for i := range columns {
		v := &columns[i]
		// Values are mostly in order, and the word of a NULL may be anything.
		if from, to := uint64(v.Words[first])>>32, uint64(v.Words[end-1])>>32; v.Type.Kind.IsBytes() && to-from < mostBytes && from < to && to < uint64(len(v.Data)) {
			prefetch.Slice(v.Data[from:to])
		}
	}
}
