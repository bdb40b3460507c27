package format

import (
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/sql/types/marks"
)

// runReader is a plainReader that can also find the values of many records at once, which
// are then converted a column at a time. It may decline what appendRecord would take.
type runReader interface {
	// split describes in r at most room of the records that window begins with, of those that begin before last.
	split(r *run, window []byte, last, room int)
}

// run is some records that follow each other, and have as many lines each.
type run struct {
	// ends has the offset after each record.
	ends   []uint32
	lines  int64
	fields []runField
	absent []absentColumn
	// null is text that is no plain value, if hasNull.
	null    string
	hasNull bool
	// high says that the records may have bytes beyond ASCII.
	high  bool
	marks []uint32
	// window is how many bytes to try next, and rest how many records to leave alone first.
	// Both bound the work that is wasted on an input with short runs.
	window, rest int
}

// runField has a field's place in each record.
type runField struct {
	column *plainColumn
	spans  []span
}

// span is where a value's text is. It has no escapes.
type span struct {
	start  uint32
	length uint16
	kind   cellKind
}

const (
	// A window and its spans fit in the first caches, and any length within it in a span.
	leastWindow, mostWindow = 512, 32 << 10
	mostRunRecords          = 512
)

// prepare gives each of so many fields room for its spans.
func (r *run) prepare(fields, room int) {
	r.fields = slices.Grow(r.fields[:0], fields)[:fields]
	for i := range r.fields {
		r.fields[i].spans = slices.Grow(r.fields[i].spans[:0], room)[:room]
	}
	r.ends = slices.Grow(r.ends[:0], room)
}

// appendRun adds to p the run that data begins with, and returns its records and their bytes.
// They begin before last, and after so many lines.
func (d *Decoder) appendRun(p *Piece, data []byte, last int, lines int64) (records, length int) {
	const leastRecords, restRecords = 4, 64
	r := &d.run
	if r.rest > 0 {
		r.rest--
		return 0, 0
	}
	reader, ok := d.plain.(runReader)
	if !ok || d.spec.hidden > 0 || len(data) < 2*marks.Stride {
		return 0, 0
	}
	window := data[:min(len(data), max(r.window, leastWindow))]
	reader.split(r, window, last, min(batch.Size-p.records(), mostRunRecords, len(window)/2))
	if records = len(r.ends); records > 0 && r.high && !d.reader.isKnownText(window[:r.ends[records-1]]) {
		records = 0
	}
	before := p.Rows.Len()
	for i := range r.fields {
		if f := &r.fields[i]; f.column.form != ignored {
			records = d.appendSpans(f.column, &p.Rows.Columns[f.column.index], data, f.spans[:records])
		}
	}
	for _, column := range r.absent {
		for range records {
			p.Rows.Columns[column.index].AppendValue(column.value)
		}
	}
	for i := range int64(records) {
		p.Rows.Diffs, p.Lines = append(p.Rows.Diffs, 1), append(p.Lines, lines+i*r.lines+1)
	}
	if p.Rows.Truncate(before + records); records > 0 {
		length = int(r.ends[records-1])
	}
	switch r.window = min(2*length, mostWindow); {
	case records >= leastRecords:
	case len(window) < mostWindow && len(window) < len(data) && records == len(r.ends):
		// The records may just be long.
		r.window = min(4*len(window), mostWindow)
	default:
		r.rest = restRecords
	}
	return records, length
}

// appendSpans appends values to v as appendRecord would, up to the first that it would decline, and returns how many.
func (d *Decoder) appendSpans(c *plainColumn, v *types.Vector, data []byte, spans []span) int {
	r := &d.run
	for i := 0; i < len(spans); i++ {
		switch {
		case r.hasNull && r.null != "" || c.rejectsZeros:
		case c.form == plainText:
			i += c.appendTexts(v, data, spans[i:])
		case c.form == plainInteger:
			i += c.appendNaturals(v, data, spans[i:])
		case c.form == plainTimestamp:
			i += c.appendInstants(v, data, spans[i:])
		}
		if i == len(spans) {
			break
		}
		s := spans[i]
		end, mark := s.start+uint32(s.length), d.reader.at.Decimal
		value := cell{text: data[s.start:end], kind: s.kind}
		switch s.kind {
		case bare, quoted:
		case jsonString:
			value.raw = data[s.start-1 : end+1]
		case jsonNumber:
			value.raw, mark = value.text, '.'
		default:
			value.raw = value.text
		}
		plain := s.kind != jsonNull && (!r.hasNull || string(value.text) != r.null) && c.appendPlain(v, value.text, mark)
		if !plain && !d.appendOther(c, v, &value) {
			return i
		}
	}
	return len(spans)
}

// spareWords returns room for n more words of v, which the caller then adopts.
func spareWords(v *types.Vector, n int) []int64 {
	v.Words = slices.Grow(v.Words, n)
	return v.Words[len(v.Words):][:n]
}

// The loops below are appendPlain for the commonest values of a form. None takes an empty
// value or null. Each stops at the first of another sort, and returns how many it appended.

func (c *plainColumn) appendTexts(v *types.Vector, data []byte, spans []span) (n int) {
	// Short values are moved whole, with some bytes after them.
	const short = 16
	words, out := spareWords(v, len(spans)), v.Data
	for ; n < len(spans); n++ {
		s := spans[n]
		start, length := int(s.start), int(s.length)
		if length == 0 || int64(length) > c.most || s.kind == jsonNull {
			break
		}
		if c.unused {
			continue
		}
		words[n] = int64(len(out))<<32 | int64(length)
		if length <= short && cap(out)-len(out) >= short && len(data)-start >= short {
			*(*[short]byte)(out[len(out) : len(out)+short]) = [short]byte(data[start:])
			out = out[:len(out)+length]
		} else {
			out = append(out, data[start:start+length]...)
		}
	}
	v.Words, v.Data = v.Words[:len(v.Words)+n], out
	return n
}

func (c *plainColumn) appendNaturals(v *types.Vector, data []byte, spans []span) (n int) {
	words := spareWords(v, len(spans))
	for ; n < len(spans); n++ {
		length, end := int(spans[n].length), int(spans[n].start)+int(spans[n].length)
		if uint(length-1) >= 16 || end < 8 || length > 8 && end < 16 {
			break
		}
		value, ok := types.EightDigits(binary.LittleEndian.Uint64(data[end-8:end]), min(length, 8))
		if length > 8 {
			high, valid := types.EightDigits(binary.LittleEndian.Uint64(data[end-16:end-8]), length-8)
			value, ok = high*1e8+value, ok && valid
		}
		if !ok || value > c.most {
			break
		}
		words[n] = value
	}
	v.Words = v.Words[:len(v.Words)+n]
	return n
}

// appendInstants reads a time once for as long as it repeats, as times in a log do.
func (c *plainColumn) appendInstants(v *types.Vector, data []byte, spans []span) (n int) {
	words := spareWords(v, len(spans))
	var previous []byte
	var micros int64
	for ; n < len(spans); n++ {
		text := data[spans[n].start:][:spans[n].length]
		if n == 0 || string(text) != string(previous) {
			var ok bool
			if micros, ok = types.PlainInstant(text, c.zoned); !ok {
				break
			}
			micros, previous = v.Type.FitTimestamp(micros), text
		}
		words[n] = micros
	}
	v.Words = v.Words[:len(v.Words)+n]
	return n
}
