package types

import (
	"math"
	"slices"
)

// AppendRows adds copies of some rows of source.
func (v *Vector) AppendRows(source *Vector, rows []int32) {
	first := len(v.Words)
	v.Words = slices.Grow(v.Words, len(rows))[:first+len(rows)]
	if source.MayHaveNulls() {
		for i, row := range rows {
			v.SetFrom(first+i, source, int(row))
		}
		return
	}
	words := v.Words[first:]
	for i, row := range rows {
		words[i] = source.Words[row]
	}
	if v.Type.Kind.IsBytes() {
		v.ownBytes(first, source.Data, v.valueBytes(first))
	}
}

// Clone returns a copy of the first so many rows. It leaves out Data that is mostly of other rows.
func (v *Vector) Clone(rows int) Vector {
	clone := Vector{Type: v.Type, Words: slices.Clone(v.Words[:rows]), Nulls: slices.Clone(v.Nulls)}
	if clone.Truncate(rows); !v.Type.Kind.IsBytes() {
		return clone
	}
	if needed := clone.valueBytes(0); len(v.Data) <= needed+needed/4 {
		clone.Data = slices.Clone(v.Data)
	} else {
		clone.ownBytes(0, v.Data, needed)
	}
	return clone
}

// valueBytes returns the size of the values from a row on.
func (v *Vector) valueBytes(first int) (total int) {
	for row := first; row < len(v.Words); row++ {
		if !v.IsNull(row) {
			total += int(uint32(v.Words[row]))
		}
	}
	return total
}

// ownBytes copies the values from a row on, whose words locate them in another's data.
func (v *Vector) ownBytes(first int, data []byte, total int) {
	// Short values are moved whole, with some bytes after them.
	const short = 16
	if len(v.Data)+total > math.MaxUint32 {
		panic("the values of one batch exceed 4 GiB")
	}
	out := slices.Grow(v.Data, total+short)
	for row := first; row < len(v.Words); row++ {
		if v.IsNull(row) {
			continue
		}
		start, length := int(uint64(v.Words[row])>>32), int(uint32(v.Words[row]))
		if v.Words[row] = int64(len(out))<<32 | int64(length); length <= short && start+short <= len(data) {
			*(*[short]byte)(out[len(out) : len(out)+short]), out = [short]byte(data[start:]), out[:len(out)+length]
		} else {
			out = append(out, data[start:start+length]...)
		}
	}
	v.Data = out
}
