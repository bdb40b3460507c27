package order

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Order is a total order of rows: the leading keys, and then those that break ties.
//
//	item = leading keys, other keys, packed row, uint32 length of the leading keys,
//	       uint32 length of the row
type Order struct{ leading, others []plan.SortKey }

const trailerSize = 8

// New returns the order by the leading keys, then by ties, then by the other columns.
func New(leading, ties []plan.SortKey, columns int) Order {
	o := Order{leading: leading, others: slices.Clone(ties)}
	for column := range columns {
		if is := func(k plan.SortKey) bool { return k.Column == column }; !slices.ContainsFunc(leading, is) && !slices.ContainsFunc(ties, is) {
			o.others = append(o.others, plan.SortKey{Column: column})
		}
	}
	return o
}

// AppendItem appends the item of a row.
func (o Order) AppendItem(dst []byte, b *batch.Batch, row int) []byte {
	start := len(dst)
	dst = appendKeys(dst, o.leading, b, row)
	leading := len(dst) - start
	return AppendRow(appendKeys(dst, o.others, b, row), leading, b, row)
}

// AppendRow completes an item whose leading keys have the given length.
func AppendRow(dst []byte, leading int, b *batch.Batch, row int) []byte {
	start := len(dst)
	dst = batch.PackRow(dst, b.Columns, row)
	return binary.LittleEndian.AppendUint64(dst, uint64(len(dst)-start)<<32|uint64(leading))
}

func appendKeys(dst []byte, keys []plan.SortKey, b *batch.Batch, row int) []byte {
	for _, key := range keys {
		dst = types.AppendSortKey(dst, &b.Columns[key.Column], row, key.Descending, key.NullsFirst)
	}
	return dst
}

// Row returns the packed row of an item. Of nil, it is nil.
func Row(item []byte) []byte {
	if item == nil {
		return nil
	}
	end := len(item) - trailerSize
	return item[end-int(binary.LittleEndian.Uint32(item[end+4:])) : end]
}

// Leading returns the leading keys of an item, which peers share. Of nil, it is nil.
func Leading(item []byte) []byte {
	if item == nil {
		return nil
	}
	return item[:binary.LittleEndian.Uint32(item[len(item)-trailerSize:])]
}

// Others returns what lies between the leading keys and the row of an item.
func Others(item []byte) []byte {
	return item[len(Leading(item)) : len(item)-trailerSize-len(Row(item))]
}
