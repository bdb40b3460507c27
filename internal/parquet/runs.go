package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
)

// runReader reads the mix of repeated and bit-packed runs that levels, dictionary
// indexes and booleans come in, without ever expanding a whole run.
type runReader struct {
	// rest needs the spare room that sized gives.
	rest  []byte
	width int
	// The present run has repeats of value left, or the values in unpacked and then packed more.
	value           int32
	repeats, packed int
	unpacked        []int32
	buffer          [256]int32
}

func (r *runReader) start(encoded []byte, width int) {
	r.rest, r.width, r.repeats, r.packed, r.unpacked = encoded, width, 0, 0, nil
}

func (r *runReader) nextRun() error {
	header, length := binary.Uvarint(r.rest)
	if length <= 0 || header > math.MaxUint32 {
		return errShortPage
	}
	r.rest = r.rest[length:]
	count, valueBytes := int(header>>1), (r.width+7)/8
	switch {
	case header&1 == 0 && valueBytes > len(r.rest):
		return errShortPage
	case header&1 == 0:
		var value [4]byte
		r.rest = r.rest[copy(value[:], r.rest[:valueBytes]):]
		r.value, r.repeats = int32(binary.LittleEndian.Uint32(value[:])), count
	case r.width == 0:
		r.value, r.repeats = 0, 8*count
	default:
		// Some writers leave out the padding of the last group.
		r.packed = min(8*count, 8*len(r.rest)/r.width)
	}
	return nil
}

// skipRepeats passes over the next n values if they are one run of value.
func (r *runReader) skipRepeats(value int32, n int) bool {
	if r.repeats+r.packed+len(r.unpacked) == 0 && r.nextRun() != nil || r.repeats < n || r.value != value {
		return false
	}
	r.repeats -= n
	return true
}

func (r *runReader) unpack(into []int32) {
	bitpack.Unpack(into, r.rest, uint(r.width))
	r.rest, r.packed = r.rest[(len(into)*r.width+7)/8:], r.packed-len(into)
}

func (r *runReader) read(into []int32) error {
	for len(into) > 0 {
		n := 0
		switch {
		case r.repeats > 0:
			n = min(r.repeats, len(into))
			for i := range into[:n] {
				into[i] = r.value
			}
			r.repeats -= n
		case len(r.unpacked) > 0:
			n = copy(into, r.unpacked)
			r.unpacked = r.unpacked[n:]
		case r.packed > 0 && r.packed <= len(into):
			n = r.packed
			r.unpack(into[:n])
		case r.packed > 0:
			r.unpacked = r.buffer[:min(r.packed, len(r.buffer))]
			r.unpack(r.unpacked)
		default:
			if err := r.nextRun(); err != nil {
				return err
			}
		}
		into = into[n:]
	}
	return nil
}

// cutCounted splits off bytes that follow their length.
func cutCounted(data []byte) (counted, rest []byte, err error) {
	if len(data) < 4 || uint64(binary.LittleEndian.Uint32(data)) > uint64(len(data)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// cutLegacyLevels splits off n levels in the encoding BIT_PACKED, which begins
// at the high bit, and returns them as runs.
func cutLegacyLevels(data []byte, n, width int) (runs, rest []byte, err error) {
	length := (n*width + 7) / 8
	if length > len(data) {
		return nil, nil, errShortPage
	}
	runs = binary.AppendUvarint(sized(nil, binary.MaxVarintLen64+length)[:0], uint64((n+7)/8<<1|1))
	packed := runs[len(runs) : len(runs)+length]
	for bit := range n * width {
		to := bit - bit%width + width - 1 - bit%width
		packed[to/8] |= data[bit/8] >> (7 - bit%8) & 1 << (to % 8)
	}
	return runs[:len(runs)+length], data[length:], nil
}
