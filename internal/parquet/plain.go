package parquet

import (
	"encoding/binary"
	"math"
	"slices"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/freshet-db/freshet/sql/types"
)

// plainReader reads values in the plain encoding.
type plainReader struct {
	rest []byte
	// bit counts the booleans that were read.
	bit int
}

// read makes into the next n values: words for numbers and booleans, else bytes.
func (r *plainReader) read(l *leaf, n int, into *types.Vector) error {
	least := n * l.width
	switch l.physical {
	case meta.Boolean:
		least = (r.bit + n + 7) / 8
	case meta.ByteArray:
		least = 4 * n
	}
	if least > len(r.rest) {
		return errShortPage
	}
	into.Resize(n)
	words, data, used := into.Words, r.rest, least
	switch l.physical {
	case meta.Boolean:
		for i := range words {
			words[i] = int64(data[(r.bit+i)>>3] >> ((r.bit + i) & 7) & 1)
		}
		r.bit, used = r.bit+n, 0
	case meta.Int32:
		for i := range words {
			words[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case meta.Int64:
		for i := range words {
			words[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	case meta.Float:
		for i := range words {
			words[i] = floatWord(float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:]))))
		}
	case meta.Double:
		for i := range words {
			words[i] = floatWord(math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:])))
		}
	case meta.ByteArray:
		used = 0
		for i := range words {
			if len(data)-used < 4 {
				return errShortPage
			}
			length := int(binary.LittleEndian.Uint32(data[used:]))
			if used += 4; length > len(data)-used {
				return errShortPage
			}
			words[i] = int64(used)<<32 | int64(length)
			used += length
		}
		into.Data = append(into.Data, data[:used]...)
	default:
		for i := range words {
			words[i] = int64(i*l.width)<<32 | int64(l.width)
		}
		into.Data = append(into.Data, data[:used]...)
	}
	r.rest = data[used:]
	return nil
}

// quietNaN is the word of the NaN that SQL text gives.
const quietNaN = 0x7ff8 << 48

// floatWord gives all NaNs one word, since rows are identical only if their bytes are.
func floatWord(value float64) int64 {
	if math.IsNaN(value) {
		return quietNaN
	}
	return int64(math.Float64bits(value))
}

// grow lengthens a slice by n unspecified elements, and returns those too.
func grow[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}
