package batch

import (
	"encoding/binary"
	"math/bits"

	"github.com/freshet-db/freshet/sql/types"
)

// A packed row is its values one after another. Each starts with a tag:
//
//	0       NULL
//	1..9    a word, zigzag-encoded in tag-1 little-endian bytes
//	1..254  tag-1 bytes of a kind that IsBytes
//	255     a uint32 length, then that many bytes
//
// Two rows are the same row exactly when their packed forms are equal.
const (
	tagNull = 0
	tagLong = 255
)

// PackRow appends a row of the given vectors in packed form.
func PackRow(dst []byte, columns []types.Vector, row int) []byte {
	for i := range columns {
		v, at := &columns[i], len(dst)
		if cap(dst)-at <= shortValue || len(v.Nulls) > 0 && v.IsNull(row) {
			dst = PackValue(dst, v, row)
			continue
		}
		word, out := v.Words[row], (*[1 + shortValue]byte)(dst[at:at+1+shortValue])
		if !v.Type.Kind.IsBytes() {
			zigzag := uint64(word<<1 ^ word>>63)
			tag := (bits.Len64(zigzag) + 15) >> 3
			binary.LittleEndian.PutUint64(out[1:], zigzag)
			out[0], dst = byte(tag), dst[:at+tag]
		} else if start, length := int(uint64(word)>>32), int(uint32(word)); length <= shortValue && start+shortValue <= len(v.Data) {
			copyShort((*[shortValue]byte)(out[1:]), (*[shortValue]byte)(v.Data[start:]))
			out[0], dst = byte(1+length), dst[:at+1+length]
		} else {
			dst = PackValue(dst, v, row)
		}
	}
	return dst
}

// shortValue is how many bytes are copied for a value that has no more, which is quicker than a call to copy just those.
const shortValue = 48

func copyShort(to, from *[shortValue]byte) {
	first, second, third := [16]byte(from[:]), [16]byte(from[16:]), [16]byte(from[32:])
	*(*[16]byte)(to[:]), *(*[16]byte)(to[16:]), *(*[16]byte)(to[32:]) = first, second, third
}

// PackWord appends a value of a kind held in words, in packed form.
func PackWord(dst []byte, word int64) []byte {
	zigzag := uint64(word<<1 ^ word>>63)
	tag := (bits.Len64(zigzag) + 15) >> 3
	return binary.LittleEndian.AppendUint64(append(dst, byte(tag)), zigzag)[:len(dst)+tag]
}

// PackValue appends one value in packed form.
func PackValue(dst []byte, v *types.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, tagNull)
	}
	if !v.Type.Kind.IsBytes() {
		return PackWord(dst, v.Words[row])
	}
	value := v.Bytes(row)
	if len(value) < tagLong-1 {
		dst = append(dst, byte(1+len(value)))
	} else {
		dst = binary.LittleEndian.AppendUint32(append(dst, tagLong), uint32(len(value)))
	}
	return append(dst, value...)
}

// UnpackRow appends a packed row to the given vectors and returns what follows it.
func UnpackRow(columns []types.Vector, packed []byte) []byte {
	for i := range columns {
		packed = UnpackValue(&columns[i], packed)
	}
	return packed
}

// UnpackValue appends the first packed value to v and returns what follows it.
func UnpackValue(v *types.Vector, packed []byte) []byte {
	tag := int(packed[0])
	switch {
	case tag == tagNull:
		v.AppendNull()
		return packed[1:]
	case tag == tagLong:
		rest := SkipValue(packed)
		v.AppendBytes(packed[5 : len(packed)-len(rest)])
		return rest
	case v.Type.Kind.IsBytes():
		v.AppendBytes(packed[1:tag])
		return packed[tag:]
	}
	var zigzag uint64
	if cap(packed) > 8 {
		zigzag = binary.LittleEndian.Uint64(packed[1:9]) & (1<<(8*uint(tag-1)) - 1)
	} else {
		for i := tag - 1; i > 0; i-- {
			zigzag = zigzag<<8 | uint64(packed[i])
		}
	}
	v.AppendWord(int64(zigzag>>1) ^ -int64(zigzag&1))
	return packed[tag:]
}

// SkipValue returns what follows the first packed value.
func SkipValue(packed []byte) []byte {
	if packed[0] == tagLong {
		return packed[5+int(binary.LittleEndian.Uint32(packed[1:])):]
	}
	return packed[max(packed[0], 1):]
}

// PackNull appends NULL in packed form.
func PackNull(dst []byte) []byte { return append(dst, tagNull) }

// IsPackedNull reports whether the first packed value is NULL.
func IsPackedNull(packed []byte) bool { return packed[0] == tagNull }

// Field returns one packed value of a packed row.
func Field(packed []byte, column int) []byte {
	for range column {
		packed = SkipValue(packed)
	}
	return packed[:len(packed)-len(SkipValue(packed))]
}

// AppendPacked adds a packed row to b.
func (b *Batch) AppendPacked(packed []byte, diff int64) {
	UnpackRow(b.Columns, packed)
	b.Diffs = append(b.Diffs, diff)
}

// AppendKey appends the key of the chosen columns of a row: see types.AppendKey.
func (b *Batch) AppendKey(dst []byte, columns []int, row int) []byte {
	for _, column := range columns {
		dst = types.AppendKey(dst, &b.Columns[column], row)
	}
	return dst
}

// BytesOf returns the bytes of one packed value, which is of a kind that IsBytes and is not NULL.
func BytesOf(field []byte) []byte {
	if field[0] == tagLong {
		return field[5:]
	}
	return field[1:]
}
