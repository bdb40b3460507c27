package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/alp"
	meta "github.com/parquet-go/parquet-go/format"
)

var errDecodedPage = tooLarge("a decoded page", maxPageBytes)

// transcoder rewrites a page in one of the rarer encodings as a plain one.
type transcoder struct {
	plain             []byte
	numbers, prefixes []int64
}

// toPlain returns a page's values, of which there are at most most, until the next call.
func (t *transcoder) toPlain(l *leaf, encoding meta.Encoding, data []byte, most int) (_ []byte, err error) {
	t.plain = t.plain[:0]
	integers := l.physical == meta.Int32 || l.physical == meta.Int64
	switch {
	case len(data) == 0:
	case encoding == meta.DeltaBinaryPacked && integers:
		t.numbers, _, err = readDeltas(t.numbers, data, most)
		for _, number := range t.numbers {
			t.plain = binary.LittleEndian.AppendUint64(t.plain, uint64(number))[:len(t.plain)+l.width]
		}
	case encoding == meta.DeltaLengthByteArray && l.physical == meta.ByteArray:
		t.prefixes = t.prefixes[:0]
		err = t.joinSuffixes(l, data, most)
	case encoding == meta.DeltaByteArray && (l.physical == meta.ByteArray || l.physical == meta.FixedLenByteArray):
		if t.prefixes, data, err = readDeltas(t.prefixes, data, most); err == nil && len(t.prefixes) > 0 {
			err = t.joinSuffixes(l, data, len(t.prefixes))
		}
	case encoding == meta.ByteStreamSplit && l.width > 0:
		err = t.joinStreams(data, l.width)
	case encoding == meta.ALP && (l.physical == meta.Float || l.physical == meta.Double):
		err = t.decodeALP(l, data, most)
	default:
		err = refuse("the encoding %s (%d) of %s is not supported", encoding, encoding, l.physical)
	}
	return t.plain, err
}

// readDeltas reads the encoding DELTA_BINARY_PACKED. Of numbers that were 32 bits
// wide, only the low bits count.
func readDeltas(into []int64, data []byte, most int) (numbers []int64, rest []byte, err error) {
	unsigned := func() uint64 {
		value, length := binary.Uvarint(data)
		if length <= 0 {
			err = errShortPage
			return 0
		}
		data = data[length:]
		return value
	}
	signed := func() int64 { value := unsigned(); return int64(value>>1) ^ -int64(value&1) }
	blockSize, parts, count, last := unsigned(), unsigned(), unsigned(), signed()
	switch {
	case err != nil || count == 0:
		return into[:0], data, err
	case parts == 0 || blockSize > math.MaxInt32 || blockSize < parts || blockSize%parts != 0 || blockSize/parts%8 != 0 || count > uint64(most):
		return nil, nil, damaged("a page of deltas has an invalid header")
	case count > maxPageBytes/8:
		return nil, nil, errDecodedPage
	}
	numbers = append(into[:0], last)
	for partSize := int(blockSize / parts); len(numbers) < int(count); {
		least := signed()
		if err != nil || int(parts) > len(data) {
			return nil, nil, errShortPage
		}
		widths := data[:parts]
		data = data[parts:]
		for _, width := range widths {
			n := min(partSize, int(count)-len(numbers))
			if n == 0 {
				break
			}
			if width > 64 || (n*int(width)+7)/8 > len(data) {
				return nil, nil, errShortPage
			}
			var part []int64
			if numbers, part = grow(numbers, n); width == 0 {
				clear(part)
			} else {
				bitpack.Unpack(part, data, uint(width))
			}
			data = data[min(len(data), partSize*int(width)/8):]
			for i, delta := range part {
				last += least + delta
				part[i] = last
			}
		}
	}
	return numbers, data, nil
}

// joinSuffixes reads lengths and then bytes. Each value begins with as much of
// the one before as its prefix says, if there are prefixes.
func (t *transcoder) joinSuffixes(l *leaf, data []byte, most int) (err error) {
	if t.numbers, data, err = readDeltas(t.numbers, data, most); err != nil {
		return err
	}
	var previous []byte
	for i, number := range t.numbers {
		prefix, suffix := 0, int(uint32(number))
		if len(t.prefixes) > 0 {
			prefix = int(uint32(t.prefixes[i]))
		}
		switch {
		case prefix > len(previous) || suffix > len(data) || l.width > 0 && prefix+suffix != l.width:
			return damaged("a value has an impossible length")
		case len(t.plain)+prefix+suffix > maxPageBytes:
			return errDecodedPage
		case l.width == 0:
			t.plain = binary.LittleEndian.AppendUint32(t.plain, uint32(prefix+suffix))
		}
		start := len(t.plain)
		t.plain = append(append(t.plain, previous[:prefix]...), data[:suffix]...)
		previous, data = t.plain[start:], data[suffix:]
	}
	return nil
}

func (t *transcoder) joinStreams(data []byte, width int) error {
	if len(data)%width != 0 {
		return errShortPage
	}
	t.plain = sized(t.plain, len(data))
	n := len(data) / width
	for stream := range width {
		for i, b := range data[stream*n : (stream+1)*n] {
			t.plain[i*width+stream] = b
		}
	}
	return nil
}

func (t *transcoder) decodeALP(l *leaf, data []byte, most int) (err error) {
	const countAt = 3
	if len(data) < countAt+4 || int(binary.LittleEndian.Uint32(data[countAt:])) > min(most, maxPageBytes/8) {
		return damaged("a page of floats has an invalid header")
	}
	var values any
	if l.physical == meta.Float {
		values, err = new(alp.Encoding).DecodeFloat(nil, data)
	} else {
		values, err = new(alp.Encoding).DecodeDouble(nil, data)
	}
	if err != nil {
		return damaged("%v", err)
	}
	t.plain, err = binary.Append(t.plain, binary.LittleEndian, values)
	return err
}
