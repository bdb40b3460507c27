package types

import (
	"math"
	"slices"
	"unsafe"
)

// Vector is a column of values of one type. Every value has one word. For a
// kind that IsBytes, the word locates the value in Data, so rows can be written
// in any order and moved without touching their bytes.
//
// The word of a NULL row is unspecified and must not be interpreted.
type Vector struct {
	Type  Type
	Words []int64
	// Nulls has a bit set for each NULL row. Rows past its end are not NULL,
	// and it is empty while no row has been made NULL.
	Nulls []uint64
	// Data holds under 4 GiB.
	Data []byte
}

// Value is one value outside a vector: a constant or a parameter. Its type is
// known from context. Values are comparable, by exact representation.
type Value struct {
	Null  bool
	Word  int64
	Bytes string
}

// Null is the NULL of every type.
var Null = Value{Null: true}

// Len returns the number of rows.
func (v *Vector) Len() int { return len(v.Words) }

// Reset empties v and keeps its buffers.
func (v *Vector) Reset() {
	v.Words, v.Nulls, v.Data = v.Words[:0], v.Nulls[:0], v.Data[:0]
}

// Resize empties v and gives it n rows that are not NULL and have unspecified
// words, to be filled with the Set methods.
func (v *Vector) Resize(n int) {
	v.Reset()
	v.Words = slices.Grow(v.Words, n)[:n]
}

// Truncate drops the rows from n on.
func (v *Vector) Truncate(n int) {
	v.Words = v.Words[:n]
	if n>>6 < len(v.Nulls) {
		v.Nulls = v.Nulls[:n>>6+1]
		v.Nulls[n>>6] &= 1<<(n&63) - 1
	}
}

// MayHaveNulls is false only if no row is NULL.
func (v *Vector) MayHaveNulls() bool { return len(v.Nulls) > 0 }

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool {
	return row>>6 < len(v.Nulls) && v.Nulls[row>>6]>>(row&63)&1 != 0
}

// SetNull makes a row NULL. The other Set methods do not undo it.
func (v *Vector) SetNull(row int) {
	for row>>6 >= len(v.Nulls) {
		v.Nulls = append(v.Nulls, 0)
	}
	v.Nulls[row>>6] |= 1 << (row & 63)
}

// Floats returns the words of a real or double precision vector as floats.
func (v *Vector) Floats() []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(v.Words))), len(v.Words))
}

// Bytes returns a row's bytes, which the caller must not change.
func (v *Vector) Bytes(row int) []byte {
	word := uint64(v.Words[row])
	start := word >> 32
	end := start + word&math.MaxUint32
	return v.Data[start:end:end]
}

// SetBytes copies value into a row.
func (v *Vector) SetBytes(row int, value []byte) {
	v.SetTail(row, append(v.Data, value...))
}

// SetTail adopts data, which is v.Data with one value appended, and makes that
// value the row's. It lets append-style encoders write in place.
func (v *Vector) SetTail(row int, data []byte) {
	if len(data) > math.MaxUint32 {
		panic("the values of one batch exceed 4 GiB")
	}
	v.Words[row] = int64(len(v.Data))<<32 | int64(len(data)-len(v.Data))
	v.Data = data
}

// SetFrom copies a row of source, which has the same kind of storage.
func (v *Vector) SetFrom(row int, source *Vector, sourceRow int) {
	switch {
	case source.IsNull(sourceRow):
		v.SetNull(row)
	case v.Type.Kind.IsBytes():
		v.SetBytes(row, source.Bytes(sourceRow))
	default:
		v.Words[row] = source.Words[sourceRow]
	}
}

// AppendWord adds a row of a kind held in words.
func (v *Vector) AppendWord(word int64) { v.Words = append(v.Words, word) }

// AppendFloat adds a row of a floating-point kind.
func (v *Vector) AppendFloat(value float64) { v.AppendWord(int64(math.Float64bits(value))) }

// AppendBytes adds a copy of value as a row.
func (v *Vector) AppendBytes(value []byte) { v.AppendTail(append(v.Data, value...)) }

// AppendTail is SetTail for a new row.
func (v *Vector) AppendTail(data []byte) {
	v.AppendWord(0)
	v.SetTail(len(v.Words)-1, data)
}

// AppendNull adds a NULL row.
func (v *Vector) AppendNull() {
	v.SetNull(len(v.Words))
	v.AppendWord(0)
}

// AppendFrom adds a copy of a row of source.
func (v *Vector) AppendFrom(source *Vector, row int) {
	v.AppendWord(0)
	v.SetFrom(len(v.Words)-1, source, row)
}

// AppendValue adds value as a row.
func (v *Vector) AppendValue(value Value) {
	switch {
	case value.Null:
		v.AppendNull()
	case v.Type.Kind.IsBytes():
		v.AppendTail(append(v.Data, value.Bytes...))
	default:
		v.AppendWord(value.Word)
	}
}

// Value returns a copy of a row.
func (v *Vector) Value(row int) Value {
	switch {
	case v.IsNull(row):
		return Null
	case v.Type.Kind.IsBytes():
		return Value{Bytes: string(v.Bytes(row))}
	}
	return Value{Word: v.Words[row]}
}

// Gather makes v the given rows of source. It borrows source's Data, so v is
// valid only while source is unchanged, and must only ever be filled by Gather.
func (v *Vector) Gather(source *Vector, rows []int32) {
	v.Resize(len(rows))
	v.Data = source.Data
	for i, row := range rows {
		v.Words[i] = source.Words[row]
	}
	if source.MayHaveNulls() {
		for i, row := range rows {
			if source.IsNull(int(row)) {
				v.SetNull(i)
			}
		}
	}
}
