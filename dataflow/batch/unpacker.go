package batch

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/sql/types"
)

// Unpacker turns packed rows into a batch a column at a time. Values of the kinds
// that are bytes stay where they are, in its copy of the rows.
type Unpacker struct {
	rows *Batch
	// wanted says for each column, up to the last that is, whether it is.
	wanted []bool
	whole  bool
	data   []byte
	// cursors has the offset in data of each row that is yet to be unpacked.
	cursors []uint32
}

// NewUnpacker returns one for some of the columns of rows. The vectors of the others stay empty.
func NewUnpacker(columnTypes []types.Type, columns []int) *Unpacker {
	u := &Unpacker{rows: New(columnTypes)}
	for _, column := range columns {
		for len(u.wanted) <= column {
			u.wanted = append(u.wanted, false)
		}
		u.wanted[column] = true
	}
	u.whole = len(u.wanted) == len(columnTypes) && !slices.Contains(u.wanted, false)
	return u
}

// Diffs returns those of the rows so far.
func (u *Unpacker) Diffs() []int64 { return u.rows.Diffs }

// Len returns the number of rows.
func (u *Unpacker) Len() int { return len(u.rows.Diffs) }

// Full reports whether the rows should be handed on.
func (u *Unpacker) Full() bool {
	const fullBytes = 1 << 20
	return len(u.rows.Diffs) >= Size || len(u.data) >= fullBytes
}

// Add adds a copy of a packed row.
func (u *Unpacker) Add(packed []byte, diff int64) {
	const worthTrimming = 512
	u.cursors, u.rows.Diffs = append(u.cursors, uint32(len(u.data))), append(u.rows.Diffs, diff)
	if len(packed) < worthTrimming || u.whole {
		u.data = append(u.data, packed...)
	} else {
		u.data = u.AppendWanted(u.data, packed)
	}
}

// AddNulls adds a row that is NULL throughout.
func (u *Unpacker) AddNulls(diff int64) {
	u.Add(nil, diff)
	for range u.wanted {
		u.data = PackNull(u.data)
	}
}

// AppendWanted appends a packed row as far as it is wanted, with NULL in the columns that are not.
func (u *Unpacker) AppendWanted(dst, packed []byte) []byte {
	for _, wanted := range u.wanted {
		rest := SkipValue(packed)
		if wanted {
			dst = append(dst, packed[:len(packed)-len(rest)]...)
		} else {
			dst = PackNull(dst)
		}
		packed = rest
	}
	return dst
}

// Rows lends the rows so far, until the next Add or Reset.
func (u *Unpacker) Rows() *Batch {
	// So many rows stay in the nearest cache from one column to the next, and loads may pass the last value.
	const block, slack = 128, 16
	u.data = slices.Grow(u.data, slack)
	data := u.data[:len(u.data)+slack]
	for cursors := range slices.Chunk(u.cursors, block) {
		for column, wanted := range u.wanted {
			switch v := &u.rows.Columns[column]; {
			case !wanted:
				skipColumn(data, cursors)
			case v.Type.Kind.IsBytes():
				unpackBytes(v, data, cursors)
			default:
				unpackWords(v, data, cursors)
			}
		}
	}
	u.cursors = u.cursors[:0]
	return u.rows
}

// Reset forgets the rows.
func (u *Unpacker) Reset() {
	u.rows.Reset()
	u.data, u.cursors = u.data[:0], u.cursors[:0]
}

func skipColumn(data []byte, cursors []uint32) {
	for i, at := range cursors {
		size := uint32(max(data[at], 1))
		if size == tagLong {
			size = 5 + binary.LittleEndian.Uint32(data[at+1:])
		}
		cursors[i] = at + size
	}
}

// extend gives v so many more rows, and returns the number and the words of those.
func extend(v *types.Vector, rows int) (first int, words []int64) {
	first = len(v.Words)
	v.Words = slices.Grow(v.Words, rows)[:first+rows]
	return first, v.Words[first:][:rows]
}

var wordMasks = [16]uint64{2: 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func unpackWords(v *types.Vector, data []byte, cursors []uint32) {
	first, words := extend(v, len(cursors))
	for i, at := range cursors {
		value := (*[9]byte)(data[at:])
		zigzag := binary.LittleEndian.Uint64(value[1:]) & wordMasks[value[0]&15]
		if words[i], cursors[i] = int64(zigzag>>1)^-int64(zigzag&1), at+uint32(max(value[0], 1)); value[0] == tagNull {
			v.SetNull(first + i)
		}
	}
}

func unpackBytes(v *types.Vector, data []byte, cursors []uint32) {
	first, words := extend(v, len(cursors))
	v.Data = data
	for i, at := range cursors {
		start, length := at+1, uint32(data[at])-1
		if length >= tagLong-1 {
			if length = 0; data[at] == tagNull {
				v.SetNull(first + i)
			} else {
				start, length = at+5, binary.LittleEndian.Uint32(data[at+1:])
			}
		}
		words[i], cursors[i] = int64(start)<<32|int64(length), start+length
	}
}
