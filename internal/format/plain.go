package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// plainReader is the fast path of a format. It reads only the records that hold
// no surprise and teach nothing about the file, and leaves all others, and every
// rejection, to the careful path.
type plainReader interface {
	// appendRecord adds the values of the record at data[start:] to vectors. It
	// returns the record's end, or 0 to decline it, and the line ends that are
	// before and in it. Values may have been added to some vectors in either case.
	appendRecord(vectors []types.Vector, data []byte, start int) (end int, before, within int64)
}

// planPlain plans the fast path from a record that the careful one has accepted.
// Small inputs never pay for it.
func (d *Decoder) planPlain(r *record) {
	if d.careful++; d.careful%d.pace.planEvery != 0 || d.spec.whole() || d.spec.readsValues() || d.spec.Envelope == Debezium {
		return
	}
	switch {
	case d.spec.Format == JSON:
		d.planJSON(r)
	case d.plain != nil:
	case d.spec.Format == CSV:
		d.planCSV()
	default:
		d.plain = plainLines{&d.reader}
	}
}

// appendPlain adds to p the plain records that come next and begin before stop.
func (d *Decoder) appendPlain(p *Piece, stop int64) {
	r := &d.reader
	if d.plain == nil || r.at.Sums != nil || r.at.Skipping || r.at.Abandoned {
		return
	}
	data, rows, lines := r.data, p.Rows, r.at.Lines
	i, last := 0, int(min(stop-r.at.Offset, int64(len(data))))
	for p.records() < batch.Size && i < last {
		if records, length := d.appendRun(p, data[i:], last-i, lines); records > 0 {
			i, lines = i+length, lines+int64(records)*d.run.lines
			continue
		}
		end, before, within := d.plain.appendRecord(rows.Columns, data, i)
		if end == 0 || d.spec.hidden > 0 && !d.spec.hasDiff(rows, rows.Len()) {
			rows.Truncate(rows.Len())
			break
		}
		rows.Diffs, p.Lines = append(rows.Diffs, 1), append(p.Lines, lines+before+1)
		i, lines = end, lines+before+within
	}
	r.data, r.at.Offset, r.at.Lines = data[i:], r.at.Offset+int64(i), lines
}

// isKnownText reports whether a record without NUL passes checkText, and teaches it nothing.
func (r *reader) isKnownText(raw []byte) bool {
	switch r.at.Encoding {
	case "":
		return isPlainASCII(raw)
	case utf8Name:
		return utf8.Valid(raw)
	}
	return !bytes.ContainsRune(raw, utf8.RuneError)
}

// These test the eight bytes of a word at once.
const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// below sets the high bit of the first byte of word that is less than limit, and of no earlier one.
func below(word uint64, limit byte) uint64 { return (word - lowBits*uint64(limit)) &^ word & highBits }

// seek returns the index of the next byte that is the one repeated in pattern,
// or is no greater than a carriage return; or -1 near the end of data. To seen
// it adds the bits of the bytes that it passed, and perhaps of later ones.
func seek(data []byte, i int, pattern, seen uint64) (int, uint64) {
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i : i+8])
		seen |= word
		other := word ^ pattern
		if found := ((other-lowBits)&^other | (word-lowBits*('\r'+1))&^word) & highBits; found != 0 {
			return i + bits.TrailingZeros64(found)>>3, seen
		}
	}
	return -1, seen
}

// afterLineEnd returns the index after the line end at i, or 0 if there is none, or it may go on.
func afterLineEnd(data []byte, i int) int {
	switch {
	case data[i] == '\n':
		return i + 1
	case data[i] != '\r' || i+1 == len(data):
		return 0
	case data[i+1] == '\n':
		return i + 2
	}
	return i + 1
}

// plainLines is the fast path of FORMAT TEXT.
type plainLines struct{ reader *reader }

func (l plainLines) appendRecord(vectors []types.Vector, data []byte, start int) (end int, before, within int64) {
	i, seen := seek(data, start, 0, 0)
	for i >= 0 && data[i] == '\t' {
		i, seen = seek(data, i+1, 0, seen)
	}
	if i < 0 || seen&highBits != 0 && !l.reader.isKnownText(data[start:i]) {
		return 0, 0, 0
	}
	vectors[0].AppendBytes(data[start:i])
	return afterLineEnd(data, i), 0, 1
}
