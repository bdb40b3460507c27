package order

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// An item has each value twice, as a key and packed. A bare item packs only those that
// their key does not determine, and so is half as large and dearer to read. It sorts among
// other items as its row does, but is not equal to the ordinary item of that row.
//
// The top bit of its trailer marks it.
const bareBit = 1 << 63

// AppendBareItem appends the bare item of a row.
func (o Order) AppendBareItem(dst []byte, b *batch.Batch, row int) []byte {
	start := len(dst)
	dst = appendKeys(dst, o.leading, b, row)
	leading := len(dst) - start
	dst = appendKeys(dst, o.others, b, row)
	packedFrom := len(dst)
	for i := range b.Columns {
		if v := &b.Columns[i]; !v.Type.Kind.KeyIsExact() {
			dst = batch.PackValue(dst, v, row)
		}
	}
	return binary.LittleEndian.AppendUint64(dst, bareBit|uint64(len(dst)-packedFrom)<<32|uint64(leading))
}

// Reader finds the rows of items of either form, on one goroutine.
type Reader struct {
	keys []plan.SortKey
	// values has a vector for each column.
	values    []types.Vector
	ascending []byte
	row       []byte
}

// NewReader takes the types of the rows' columns.
func (o Order) NewReader(columns []types.Type) *Reader {
	return &Reader{keys: slices.Concat(o.leading, o.others), values: batch.New(columns).Columns}
}

// Row returns the packed row of an item, valid until the next call.
func (r *Reader) Row(item []byte) []byte {
	trailer := binary.LittleEndian.Uint64(item[len(item)-trailerSize:])
	if trailer&bareBit == 0 {
		return Row(item)
	}
	packedFrom := len(item) - trailerSize - int(trailer>>32&math.MaxInt32)
	keys, packed := item[:packedFrom], item[packedFrom:]
	for _, key := range r.keys {
		keys = keys[r.readKey(&r.values[key.Column], key.Descending, keys):]
	}
	r.row = r.row[:0]
	for i := range r.values {
		if v := &r.values[i]; v.Type.Kind.KeyIsExact() {
			r.row = batch.PackValue(r.row, v, 0)
		} else {
			field := batch.Field(packed, 0)
			r.row, packed = append(r.row, field...), packed[len(field):]
		}
	}
	return r.row
}

// readKey returns the length of the first of some keys, and makes its value the one row of v if it determines that.
func (r *Reader) readKey(v *types.Vector, descending bool, keys []byte) int {
	if v.Reset(); types.IsNullSortKey(keys) {
		v.AppendNull()
		return 1
	}
	if descending {
		const longestWordKey = 9
		if !v.Type.Kind.IsBytes() {
			keys = keys[:min(len(keys), longestWordKey)]
		}
		r.ascending = append(r.ascending[:0], keys...)
		keys = r.ascending
		types.InvertKey(keys)
	}
	if v.Type.Kind.KeyIsExact() {
		return len(keys) - len(v.AppendFromKey(keys))
	}
	length, _ := types.SplitKey(keys, v.Type.Kind)
	return length
}
