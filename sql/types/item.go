package types

import "encoding/binary"

// An item is one value inside an array or a row. It starts with a uvarint: 0
// for NULL, and otherwise 1 more than the number of bytes that follow. Those
// are the value's bytes, or its word as a varint. Items are kept on disk.

// NullItem is the item of a NULL.
const NullItem = "\x00"

// AppendItem appends a row of v as an item.
func AppendItem(dst []byte, v *Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return append(dst, NullItem...)
	case v.Type.Kind.IsBytes():
		return AppendBytesItem(dst, v.Bytes(row))
	}
	return AppendWordItem(dst, v.Words[row])
}

// AppendBytesItem appends the item of a value held in bytes.
func AppendBytesItem(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))+1), value...)
}

// AppendWordItem appends the item of a value held in a word.
func AppendWordItem(dst []byte, word int64) []byte {
	start := len(dst)
	dst = binary.AppendVarint(append(dst, 0), word)
	dst[start] = byte(len(dst) - start)
	return dst
}

// CutItem returns the first of some items, and the others.
func CutItem(items []byte) (item, rest []byte) {
	length, header := binary.Uvarint(items)
	end := header + max(int(length)-1, 0)
	return items[:end:end], items[end:]
}

// SkipItems returns what follows the first n items.
func SkipItems(items []byte, n int) []byte {
	for range n {
		_, items = CutItem(items)
	}
	return items
}

// SetItem copies the first of some items into a row.
func (v *Vector) SetItem(row int, items []byte) {
	switch length, header := binary.Uvarint(items); {
	case length == 0:
		v.SetNull(row)
	case v.Type.Kind.IsBytes():
		v.SetBytes(row, items[header:header+int(length)-1])
	default:
		v.Words[row], _ = binary.Varint(items[header:])
	}
}

// borrowItems makes v the first n items, without copying their bytes, and
// returns the others.
func (v *Vector) borrowItems(items []byte, n int) []byte {
	v.Resize(n)
	v.Data = items[:len(items):len(items)]
	at := 0
	for row := range n {
		length, header := binary.Uvarint(items[at:])
		switch at += header; {
		case length == 0:
			v.SetNull(row)
			continue
		case v.Type.Kind.IsBytes():
			v.Words[row] = int64(at)<<32 | int64(length-1)
		default:
			v.Words[row], _ = binary.Varint(items[at:])
		}
		at += int(length) - 1
	}
	return items[at:]
}

// FieldValues returns a vector of one row for each field of a row of type t.
// They borrow its bytes.
func (t Type) FieldValues(encoded []byte) []Vector {
	values, words := make([]Vector, len(t.Fields())), make([]int64, len(t.Fields()))
	for i, field := range t.Fields() {
		values[i].Type, values[i].Words = field.Type, words[i:i:i+1]
		encoded = values[i].borrowItems(encoded, 1)
	}
	return values
}
