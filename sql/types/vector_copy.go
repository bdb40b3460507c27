package types

import "slices"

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
	borrowed := Vector{Words: v.Words, Data: data}
	v.Data = slices.Grow(v.Data, total)
	for row := first; row < len(v.Words); row++ {
		if !v.IsNull(row) {
			v.SetBytes(row, borrowed.Bytes(row))
		}
	}
}
