package format

import (
	"slices"

	"github.com/freshet-db/freshet/sql/types/marks"
)

// split implements runReader, for records of one line with no doubled quote and no control character.
func (c *plainCSV) split(r *run, window []byte, last, room int) {
	r.prepare(len(c.fields), room)
	for f := range r.fields {
		r.fields[f].column = &c.fields[f]
	}
	r.lines, r.absent, r.null, r.hasNull = 1, c.absent, c.null, true
	if c.escape != 0 && c.escape != c.quote {
		return
	}
	window = window[:len(window)/marks.Stride*marks.Stride]
	r.marks = slices.Grow(r.marks[:0], len(window))[:len(window)]
	var count int
	count, r.high = marks.Find(r.marks, window, c.delimiter, c.quote)
	rest := r.marks[:count]
	for start := 0; len(r.ends) < room && start < last; {
		row := len(r.ends)
		end, used := splitBare(r.fields, row, window, rest, uint32(start), c.delimiter)
		if end == 0 {
			end, used = c.splitQuoted(r.fields, row, window, rest, uint32(start))
		}
		if end == 0 || !c.beginsPlainly(window, start, r.fields[0].spans[row]) {
			return
		}
		r.ends, rest, start = append(r.ends, end), rest[used:], int(end)
	}
}

// splitBare notes the spans of a record that has no quotes and ends with a line feed.
// It returns the record's end, or else 0, and how many marks are in it.
func splitBare(fields []runField, row int, window []byte, marks []uint32, start uint32, delimiter byte) (end uint32, used int) {
	if len(marks) < len(fields) {
		return 0, 0
	}
	var differs byte
	var at uint32
	found := delimiter
	for f := range fields {
		differs |= found ^ delimiter
		at = marks[f]
		fields[f].spans[row] = span{start: start, length: uint16(at - start)}
		start, found = at+1, window[at]
	}
	if differs != 0 || found != '\n' {
		return 0, 0
	}
	return start, len(fields)
}

// splitQuoted is splitBare for a record that may have quotes and any line end.
func (c *plainCSV) splitQuoted(fields []runField, row int, window []byte, marks []uint32, start uint32) (end uint32, used int) {
	for f := range fields {
		if used == len(marks) || f > 0 && window[start-1] != c.delimiter {
			return 0, 0
		}
		at := marks[used]
		s := span{start: start, length: uint16(at - start)}
		if at == start && window[at] == c.quote && c.quote != 0 {
			for used++; used < len(marks) && window[marks[used]] == c.delimiter; {
				used++
			}
			if used+1 >= len(marks) || window[marks[used]] != c.quote || marks[used+1] != marks[used]+1 {
				return 0, 0
			}
			s = span{start + 1, uint16(marks[used] - start - 1), quoted}
			used++
		}
		fields[f].spans[row], start, used = s, marks[used]+1, used+1
	}
	if end = uint32(afterLineEnd(window, int(start-1))); end > start {
		used++
	}
	return end, used
}

// beginsPlainly reports whether a record is, by its first value, surely no blank line, comment, repeated header or row of totals.
func (c *plainCSV) beginsPlainly(window []byte, start int, first span) bool {
	text := window[first.start:][:first.length]
	if len(text) == 0 || string(text) == c.firstName || c.comment != "" && hasAt(window, start, c.comment) {
		return false
	}
	if isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return true
	}
	text = trimSpace(text)
	return len(text) > 0 && !hasAt(window, start, utf8Mark) && (!c.seeksTotals || !isTotalsLabel(text))
}
