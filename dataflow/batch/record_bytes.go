package batch

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"github.com/freshet-db/freshet/sql/types"
)

// The forms of a column of bytes, in the top bits of its kind. Writing a byte to disk
// costs more than finding that it need not be, so a long column is tried in each.
const (
	formPlain = 0
	// formTagged is for values that are all one byte and then a word, as the numerics of one scale are.
	formTagged = 1 << 6
	// formCoded is for few distinct values, all short.
	formCoded = 2 << 6
	formMask  = 3 << 6

	leastRowsForForms = 64
	taggedSize        = 9
)

var spareWords = sync.Pool{New: func() any { return new([]int64) }}

// appendBytes appends the values of a kind that IsBytes, and returns their form.
func appendBytes(dst []byte, v *types.Vector) ([]byte, byte) {
	if v.Len() < leastRowsForForms || v.MayHaveNulls() {
		return appendPlain(dst, v), formPlain
	}
	spare := spareWords.Get().(*[]int64)
	defer spareWords.Put(spare)
	*spare = slices.Grow((*spare)[:0], v.Len())[:v.Len()]
	if tag, ok := splitTagged(*spare, v); ok {
		return appendWords(append(dst, tag), *spare, nil, math.MaxUint64), formTagged
	}
	var d dictionary
	if d.encode(*spare, v) {
		dst = appendPlain(append(dst, byte(d.count)), &types.Vector{Words: d.values[:d.count], Data: v.Data})
		return appendWords(dst, *spare, nil, math.MaxUint64), formCoded
	}
	return appendPlain(dst, v), formPlain
}

func appendPlain(dst []byte, v *types.Vector) []byte {
	dst = appendWords(dst, v.Words, v.Nulls, math.MaxUint32)
	// Adjacent values take one copy.
	var start, end uint64
	for row, word := range v.Words {
		if len(v.Nulls) > 0 && v.IsNull(row) {
			continue
		}
		if offset := uint64(word) >> 32; offset != end {
			dst, start, end = append(dst, v.Data[start:end]...), offset, offset
		}
		end += uint64(uint32(word))
	}
	return append(dst, v.Data[start:end]...)
}

func splitTagged(words []int64, v *types.Vector) (tag byte, ok bool) {
	if v.Type.Kind != types.Numeric || uint32(v.Words[0]) != taggedSize {
		return 0, false
	}
	tag = v.Bytes(0)[0]
	for row, word := range v.Words {
		value := v.Data[uint64(word)>>32:]
		if uint32(word) != taggedSize || value[0] != tag {
			return 0, false
		}
		words[row] = int64(binary.LittleEndian.Uint64(value[1:]))
	}
	return tag, true
}

const mostCodes = 32

// dictionary numbers values of up to 24 bytes.
type dictionary struct {
	// values has a word of the vector for each code, and contents its length and bytes.
	values   [mostCodes]int64
	contents [mostCodes][4]uint64
	// slots hold a code plus one.
	slots [256]uint8
	count int
}

// encode reports false if the values are too many or too long, or so short that codes would save nothing.
func (d *dictionary) encode(codes []int64, v *types.Vector) bool {
	const longest = 24
	if len(v.Data) <= len(v.Words) {
		return false
	}
	for row, word := range v.Words {
		start, length := int(uint64(word)>>32), int(uint32(word))
		if length > longest {
			return false
		}
		var padded [longest]byte
		value := v.Data[start:]
		if len(value) < longest {
			copy(padded[:], value)
			value = padded[:]
		}
		first, second, third := leading(value, length), leading(value[8:], length-8), leading(value[16:], length-16)
		slot := uint8((first ^ second*3 ^ third*5) * 0x9e3779b97f4a7c15 >> 56)
		for ; d.slots[slot] != 0; slot++ {
			if known := &d.contents[(d.slots[slot]-1)%mostCodes]; known[0]^uint64(length)|(known[1]^first)|(known[2]^second)|(known[3]^third) == 0 {
				break
			}
		}
		if d.slots[slot] == 0 {
			if d.count == mostCodes {
				return false
			}
			d.values[d.count], d.contents[d.count] = word, [4]uint64{uint64(length), first, second, third}
			d.count++
			d.slots[slot] = uint8(d.count)
		}
		codes[row] = int64(d.slots[slot] - 1)
	}
	return true
}

// leading returns so many of the first eight bytes of data.
func leading(data []byte, length int) uint64 {
	return binary.LittleEndian.Uint64(data) & wordMasks[1+min(max(length, 0), 8)]
}

func (r *recordReader) plain(v *types.Vector, rows int) {
	v.Words = r.words(v.Words, rows)
	var offset int64
	for row, length := range v.Words {
		if v.IsNull(row) {
			length = 0
		}
		r.damaged = r.damaged || length>>32 != 0
		v.Words[row] = offset<<32 | length
		offset += length
	}
	v.Data = append(v.Data, r.take(int(offset))...)
}

func (r *recordReader) tagged(v *types.Vector, rows int) {
	tag := r.take(1)
	if v.Words = r.words(v.Words, rows); r.damaged {
		return
	}
	v.Data = slices.Grow(v.Data, taggedSize*rows)
	for row, word := range v.Words {
		v.SetTail(row, binary.LittleEndian.AppendUint64(append(v.Data, tag[0]), uint64(word)))
	}
}

func (r *recordReader) coded(v *types.Vector, rows int) {
	var values [mostCodes]int64
	count := r.count()
	if r.damaged = r.damaged || count > mostCodes; r.damaged {
		return
	}
	r.plain(v, count)
	copy(values[:], v.Words)
	v.Words = r.words(v.Words[:0], rows)
	for row, code := range v.Words {
		r.damaged = r.damaged || uint64(code) >= uint64(count)
		v.Words[row] = values[uint64(code)%mostCodes]
	}
}
