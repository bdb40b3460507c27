package copyin

import (
	"slices"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/sql/types/marks"
)

// window is how much text is decoded a column at a time. With its marks it fits in the nearest cache.
const window = 16 << 10

// goesByColumns reports whether only an empty field of a quick chunk can be NULL.
func (s *Stream) goesByColumns() bool {
	return len(s.Fields) > 0 && s.newline == '\n' && (s.Format.Null == "" || strings.Contains(s.Format.Null, `\`))
}

// decodeColumns adds the rows that a quick chunk goes on with, and returns their length.
// It adds none if something is wrong with one, which decodeRow will then tell.
func (d *decoder) decodeColumns(data []byte) (length int) {
	text := data[:min(len(data), window)/marks.Stride*marks.Stride]
	d.marks = slices.Grow(d.marks[:0], 1+len(text))[:1+len(text)]
	count, _ := marks.Find(d.marks[1:], text, d.Format.Delimiter, d.Format.Delimiter)
	// The first field follows the offset -1.
	d.marks[0] = ^uint32(0)
	width, before := len(d.Fields), d.rows.Len()
	rows := d.regularRows(text, min(count/width, batch.Size-before))
	if rows == 0 {
		return 0
	}
	for column := range d.rows.Columns {
		v, fields := &d.rows.Columns[column], types.Fields{Text: data, Marks: d.marks[column:], Stride: width}
		for row := 0; row < rows; row++ {
			if row = v.AppendPlainFields(&fields, row, rows); row < rows && !d.appendField(v, fields.At(row)) {
				d.rows.Truncate(before)
				return 0
			}
		}
	}
	for range rows {
		d.rows.Diffs = append(d.rows.Diffs, 1)
	}
	d.line += rows
	return int(d.marks[rows*width]) + 1
}

// regularRows returns how many of the first rows have just the marks that they should.
func (d *decoder) regularRows(text []byte, most int) int {
	width, delimiter := len(d.Fields), d.Format.Delimiter
	for row := range most {
		own := d.marks[1+row*width:][:width]
		differs := text[own[width-1]] ^ '\n'
		for _, at := range own[:width-1] {
			differs |= text[at] ^ delimiter
		}
		if differs != 0 {
			return row
		}
	}
	return most
}
