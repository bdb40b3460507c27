package batch

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// A record is a batch as it is stored on disk:
//
//	record  = uvarint rows, uvarint columns, words(diffs), column...
//	column  = byte of kind and form, uvarint n, n uint64 of the null bitmap, values
//	values  = words(values), or for a kind that IsBytes by its form:
//	  plain:  words(lengths), bytes
//	  tagged: the first byte of every value, words(their other eight)
//	  coded:  uvarint n, n plain values, words(which of them each row has)
//	words   = int64 base, width byte, then for each row word-base in width bytes
//
// Fixed-width integers are little-endian.

// AppendRecord appends b as a record.
func (b *Batch) AppendRecord(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(b.Len()))
	dst = binary.AppendUvarint(dst, uint64(len(b.Columns)))
	dst = appendWords(dst, b.Diffs, nil, math.MaxUint64)
	for i := range b.Columns {
		v, kindAt := &b.Columns[i], len(dst)
		dst = binary.AppendUvarint(append(dst, byte(v.Type.Kind)), uint64(len(v.Nulls)))
		for _, nulls := range v.Nulls {
			dst = binary.LittleEndian.AppendUint64(dst, nulls)
		}
		if !v.Type.Kind.IsBytes() {
			dst = appendWords(dst, v.Words, v.Nulls, math.MaxUint64)
			continue
		}
		var form byte
		dst, form = appendBytes(dst, v)
		dst[kindAt] |= form
	}
	return dst
}

// appendWords writes the masked words, with the base in place of NULL rows.
func appendWords(dst []byte, words []int64, nulls []uint64, mask uint64) []byte {
	v := types.Vector{Nulls: nulls}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	if len(nulls) == 0 {
		// Two chains of comparisons overlap.
		otherLow, otherHigh, rest := low, high, words
		for ; len(rest) >= 2; rest = rest[2:] {
			first, second := rest[0]&int64(mask), rest[1]&int64(mask)
			low, high, otherLow, otherHigh = min(low, first), max(high, first), min(otherLow, second), max(otherHigh, second)
		}
		if low, high = min(low, otherLow), max(high, otherHigh); len(rest) > 0 {
			low, high = min(low, rest[0]&int64(mask)), max(high, rest[0]&int64(mask))
		}
	} else {
		for row, word := range words {
			if !v.IsNull(row) {
				low, high = min(low, word&int64(mask)), max(high, word&int64(mask))
			}
		}
	}
	if low > high {
		low, high = 0, 0
	}
	width := (bits.Len64(uint64(high-low)) + 7) >> 3
	dst = append(binary.LittleEndian.AppendUint64(dst, uint64(low)), byte(width))
	if width == 0 {
		return dst
	}
	at, end := len(dst), len(dst)+width*len(words)
	dst = slices.Grow(dst, end+8-at)[:end+8]
	if out := dst[at:]; width == 1 {
		out = out[:len(words)]
		for row, word := range words {
			out[row] = byte(word - low)
		}
	} else {
		for _, word := range words {
			binary.LittleEndian.PutUint64(out, uint64(word&int64(mask)-low))
			out = out[width:]
		}
	}
	for row := 0; row < len(words) && len(nulls) > 0; row++ {
		if v.IsNull(row) {
			clear(dst[at+row*width:][:width])
		}
	}
	return dst[:end]
}

// RecordWidth returns how many columns a record has.
func RecordWidth(record []byte) int {
	r := recordReader{rest: record}
	r.count()
	return r.count()
}

var errDamagedRecord = sqlerr.New(sqlerr.DataCorrupted, "a stored batch is damaged or does not match its relation")

// DecodeRecord replaces b's rows with those of a record of the same column
// kinds. It keeps no reference to record.
func (b *Batch) DecodeRecord(record []byte) error {
	r := recordReader{rest: record}
	rows, columns := r.count(), r.count()
	if r.damaged || columns != len(b.Columns) {
		return errDamagedRecord
	}
	b.Reset()
	b.Diffs = r.words(b.Diffs, rows)
	for i := range b.Columns {
		r.column(&b.Columns[i], rows)
	}
	if r.damaged || len(r.rest) > 0 {
		b.Reset()
		return errDamagedRecord
	}
	return nil
}

type recordReader struct {
	rest    []byte
	damaged bool
}

func (r *recordReader) take(n int) []byte {
	if r.damaged || n < 0 || n > len(r.rest) {
		r.damaged = true
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *recordReader) count() int {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 || value > math.MaxInt32 {
		r.damaged = true
		return 0
	}
	r.rest = r.rest[n:]
	return int(value)
}

func (r *recordReader) words(dst []int64, rows int) []int64 {
	header := r.take(9)
	if r.damaged || header[8] > 8 {
		r.damaged = true
		return dst
	}
	base, width := int64(binary.LittleEndian.Uint64(header)), int(header[8])
	data := r.take(rows * width)
	if r.damaged {
		return dst
	}
	dst = slices.Grow(dst, rows)[:rows]
	mask := uint64(1)<<(8*width) - 1
	for row := range dst {
		var delta uint64
		if at := row * width; at+8 <= len(data) {
			delta = binary.LittleEndian.Uint64(data[at:])
		} else if width > 0 {
			var padded [8]byte
			copy(padded[:], data[at:])
			delta = binary.LittleEndian.Uint64(padded[:])
		}
		dst[row] = base + int64(delta&mask)
	}
	return dst
}

func (r *recordReader) column(v *types.Vector, rows int) {
	kind := r.take(1)
	if r.damaged || types.Kind(kind[0]&^formMask) != v.Type.Kind {
		r.damaged = true
		return
	}
	for nulls := r.take(8 * r.count()); len(nulls) > 0; nulls = nulls[8:] {
		v.Nulls = append(v.Nulls, binary.LittleEndian.Uint64(nulls))
	}
	switch form, isBytes := kind[0]&formMask, v.Type.Kind.IsBytes(); {
	case form == formPlain && !isBytes:
		v.Words = r.words(v.Words, rows)
	case form == formPlain:
		r.plain(v, rows)
	case form == formTagged && isBytes:
		r.tagged(v, rows)
	case form == formCoded && isBytes && !v.MayHaveNulls():
		r.coded(v, rows)
	default:
		r.damaged = true
	}
}
