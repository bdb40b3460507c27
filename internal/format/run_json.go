package format

import (
	"encoding/binary"
	"math/bits"
)

// fixedText is what every record has in some place, with its first bytes as a word.
type fixedText struct {
	text       string
	word, mask uint64
}

func fixedTextOf(text string) fixedText {
	var first [8]byte
	n := copy(first[:], text)
	return fixedText{text, binary.LittleEndian.Uint64(first[:]), 1<<(8*n) - 1}
}

// isAt may be wrongly false near the end of data.
func (t *fixedText) isAt(data []byte, i int) bool {
	return i+8 <= len(data) && binary.LittleEndian.Uint64(data[i:])&t.mask == t.word && (len(t.text) <= 8 || hasAt(data, i, t.text))
}

// split implements runReader, for JSON lines with no escape and nothing nested.
func (j *plainJSON) split(r *run, window []byte, last, room int) {
	r.prepare(len(j.members), room)
	for m := range r.fields {
		r.fields[m].column = &j.members[m].column
	}
	r.lines, r.absent, r.hasNull = j.lineEnds, j.absent, false
	var seen uint64
	inLines := j.place == outsideArray && j.decoder.reader.at.Array == outsideArray
	for i := 0; inLines && len(r.ends) < room && i < last; {
		if i, seen = j.splitRecord(r.fields, len(r.ends), window, i, seen); i == 0 {
			break
		}
		r.ends = append(r.ends, uint32(i))
	}
	r.high = seen&highBits != 0
}

// splitRecord notes the spans of the record at i, and returns its end or else 0. It adds to seen as seek does.
func (j *plainJSON) splitRecord(fields []runField, row int, window []byte, i int, seen uint64) (end int, _ uint64) {
	for m := range j.members {
		opening := &j.members[m].opening
		if !opening.isAt(window, i) {
			return 0, seen
		}
		if i += len(opening.text); i == len(window) {
			return 0, seen
		}
		if window[i] != '"' {
			text, kind, end, _ := j.value(window, i, 0)
			if end < 0 || kind == jsonNested {
				return 0, seen
			}
			fields[m].spans[row], i = span{uint32(i), uint16(len(text)), kind}, end
			continue
		}
		// Two words at a time, so that most values take one turn.
		start, length := i+1, 16
		for i = start; length == 16; i += length {
			if i+16 > len(window) {
				return 0, seen
			}
			low, high := binary.LittleEndian.Uint64(window[i:]), binary.LittleEndian.Uint64(window[i+8:])
			first, second := bits.TrailingZeros64(stringStops(low))>>3, bits.TrailingZeros64(stringStops(high))>>3
			seen, length = seen|low|high, first+second&-(first>>3)
		}
		if window[i] != '"' {
			return 0, seen
		}
		fields[m].spans[row] = span{uint32(start), uint16(i - start), jsonString}
		i++
	}
	if !j.closing.isAt(window, i) {
		return 0, seen
	}
	return i + len(j.closing.text), seen
}

// stringStops sets the high bit of the first byte that ends a string's plain text, and of no earlier one.
func stringStops(word uint64) uint64 {
	return below(word^lowBits*'"', 1) | below(word^lowBits*'\\', 1) | below(word, ' ')
}
