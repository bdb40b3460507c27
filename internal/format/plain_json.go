package format

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/freshet-db/freshet/sql/types"
)

// plainJSON is the fast path of JSON, for objects that differ from an earlier
// one in nothing but their values.
type plainJSON struct {
	decoder *Decoder
	members []plainMember
	absent  []absentColumn
	// closing follows the last value. Outside an array, it includes the line end.
	closing  fixedText
	lineEnds int64
	place    place
	// record is for the scanner to work in.
	record record
}

type plainMember struct {
	// opening is all that is between the value and the one before it.
	opening fixedText
	column  plainColumn
}

func (d *Decoder) planJSON(r *record) {
	absent, ok := d.absentColumns(d.fields)
	where := d.reader.at.Array
	if !ok || len(r.cells) == 0 || where == outsideArray && r.raw[len(r.raw)-1] != '\n' {
		return
	}
	j := &plainJSON{decoder: d, members: make([]plainMember, len(r.cells)), absent: absent, place: where}
	s, end := scanner{record: &j.record, data: r.raw, final: true}, 0
	for m := range j.members {
		key, _ := s.string(end + bytes.IndexByte(r.raw[end:], '"'))
		start := skipSpace(r.raw, skipSpace(r.raw, key)+1)
		j.members[m].opening = fixedTextOf(string(r.raw[end:start]))
		j.lineEnds += countLines(r.raw[end:start])
		end, _ = s.value(start, 1)
	}
	j.closing, j.lineEnds = fixedTextOf(string(r.raw[end:])), j.lineEnds+countLines(r.raw[end:])
	for column, member := range d.fields {
		if member >= 0 {
			j.members[member].column = d.planColumn(column)
		}
	}
	d.plain = j
}

func hasAt(data []byte, i int, text string) bool {
	return len(data)-i >= len(text) && string(data[i:i+len(text)]) == text
}

func (j *plainJSON) appendRecord(vectors []types.Vector, data []byte, start int) (end int, before, within int64) {
	d, i := j.decoder, start
	if d.reader.at.Array != j.place {
		return 0, 0, 0
	}
	if j.place == afterElement {
		if data[i] != ',' {
			return 0, 0, 0
		}
		i = skipSpace(data, i+1)
		before = countLines(data[start:i])
	}
	var seen uint64
	for m := range j.members {
		member := &j.members[m]
		if !hasAt(data, i, member.opening.text) {
			return 0, 0, 0
		}
		var text []byte
		var kind cellKind
		from := i + len(member.opening.text)
		if text, kind, i, seen = j.value(data, from, seen); i < 0 {
			return 0, 0, 0
		}
		mark := d.reader.at.Decimal
		switch kind {
		case jsonNumber:
			mark = '.'
		case jsonNested:
			within += countLines(text)
		}
		if column := &member.column; column.form != ignored {
			v := &vectors[column.index]
			if (kind == jsonNull || !column.appendPlain(v, text, mark)) && !d.appendOther(column, v, &cell{text: text, raw: data[from:i], kind: kind}) {
				return 0, 0, 0
			}
		}
	}
	if !hasAt(data, i, j.closing.text) || seen&highBits != 0 && !d.reader.isKnownText(data[start:i]) {
		return 0, 0, 0
	}
	for _, column := range j.absent {
		vectors[column.index].AppendValue(column.value)
	}
	return i + len(j.closing.text), before, within + j.lineEnds
}

// value reads the value at i, and returns the index after it or -1. It adds to seen as seek does.
func (j *plainJSON) value(data []byte, i int, seen uint64) (text []byte, kind cellKind, end int, _ uint64) {
	if i >= len(data) {
		return nil, bare, -1, 0
	}
	switch c := data[i]; {
	case c == '"':
		for end = i + 1; end+8 <= len(data); end += 8 {
			word := binary.LittleEndian.Uint64(data[end : end+8])
			seen |= word
			if found := stringStops(word); found != 0 {
				if end += bits.TrailingZeros64(found) >> 3; data[end] == '"' {
					return data[i+1 : end], jsonString, end + 1, seen
				}
				break
			}
		}
	case c >= '1' && c <= '9':
		if end = skipDigits(data, i+1); end+1 < len(data) && data[end] == '.' && isDigit(data[end+1]) {
			end = skipDigits(data, end+2)
		}
		if end < len(data) && data[end]|0x20 != 'e' && data[end] != '.' {
			return data[i:end], jsonNumber, end, seen
		}
	}
	j.record.reset()
	s := scanner{record: &j.record, data: data}
	if data[i] == '"' {
		end, text = s.text(i, 1)
		kind = jsonString
	} else if end, kind = s.value(i, 1); end >= 0 {
		text = data[i:end]
	}
	if j.record.problem != "" {
		return nil, bare, -1, 0
	}
	if kind == jsonString || kind == jsonNested {
		seen = highBits
	}
	return text, kind, end, seen
}
