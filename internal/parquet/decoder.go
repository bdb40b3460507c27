package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sql/types"
)

// Columns returns the columns that a source infers from a file. Another file may
// have nulls where this one cannot, so none is NOT NULL.
func Columns(input io.ReaderAt, size int64) ([]types.Column, error) {
	f, err := Open(input, size)
	if err != nil {
		return nil, err
	}
	if len(f.Fields) == 0 || len(f.Fields) > format.MaxColumns {
		return nil, refuse("the Parquet file has %d fields, and 1 to %d can be inferred", len(f.Fields), format.MaxColumns)
	}
	var columns []types.Column
	for i, name := range format.ColumnNames(f.fieldNames()) {
		columns = append(columns, types.Column{Name: name, Type: f.Fields[i].Type})
	}
	return columns, nil
}

func (f *File) fieldNames() []string {
	names := make([]string, len(f.Fields))
	for i, field := range f.Fields {
		names[i] = format.Printable(field.Name)
	}
	return names
}

// Decoder reads a file as a format.Decoder does. A line is a row's number, from 1.
type Decoder struct {
	spec     *format.Spec
	input    io.ReaderAt
	size     int64
	position format.Position
	reader   *Reader
	// selected describes the reader's columns.
	selected []types.Column
	// places has for each of the spec's columns its place in selected, or -1 if it
	// is its constant. diff is the place of that field, or -1.
	places    []int
	constants []types.Value
	diff      int
}

// NewDecoder reads from a position that a decoder reached in the same bytes.
func NewDecoder(spec *format.Spec, input io.ReaderAt, size int64, from format.Position) *Decoder {
	// A Parquet file that has grown is another file.
	from.Provisional, from.Begun = true, true
	return &Decoder{spec: spec, input: input, size: size, position: from, diff: -1}
}

// Position returns the place after the last piece. Its Offset counts rows.
func (d *Decoder) Position() format.Position { return d.position }

// Unfinished is always false: a file without its footer is rejected.
func (d *Decoder) Unfinished() bool { return false }

// Close ends the decoder's use of its input.
func (d *Decoder) Close() {
	if d.reader != nil {
		d.reader.Close()
	}
}

// Next refills p, and returns false when nothing was left to put in it. What
// keeps the rest of the file from being read is one Reject.
func (d *Decoder) Next(p *format.Piece) (bool, error) {
	p.Rows.Reset()
	p.Lines, p.Rejects, p.Tail = p.Lines[:0], p.Rejects[:0], false
	if d.position.Abandoned {
		return false, nil
	}
	chunk, err := d.nextChunk()
	if IsRefusal(err) {
		reason := err.Error()
		if d.position.Offset > 0 {
			reason += "; the rows from this one on are not read"
		}
		p.Rejects = append(p.Rejects, format.Reject{Line: d.position.Offset + 1, Reason: format.Printable(reason)})
		d.position.Abandoned = true
		return true, nil
	}
	if chunk == nil {
		return false, err
	}
	d.position.Offset = chunk.First + int64(chunk.Rows.Len())
	d.position.Lines = d.position.Offset
	d.fill(p, chunk)
	return true, nil
}

func (d *Decoder) nextChunk() (*Chunk, error) {
	if d.reader == nil {
		f, err := Open(d.input, d.size)
		if err != nil {
			return nil, err
		}
		selections, err := d.choose(f)
		if err != nil {
			return nil, err
		}
		f.BufferBytes = d.spec.BufferBytes
		if d.reader, err = f.Read(selections, d.position.Offset, d.spec.Zone); err != nil {
			return nil, err
		}
	}
	return d.reader.Next()
}

// choose matches the columns to fields.
func (d *Decoder) choose(f *File) (selections []Selection, _ error) {
	spec, names := d.spec, f.fieldNames()
	diffField, timeField := slices.Index(names, "_diff"), slices.Index(names, "_time")
	fields, ambiguous := format.MatchFields(spec.Columns, names)
	switch {
	case ambiguous != "":
		return nil, refuse("two fields fit the column %q: declare it in double quotes, as one is spelled", ambiguous)
	case spec.Envelope == format.Debezium:
		return nil, refuse("ENVELOPE DEBEZIUM reads JSON, not Parquet")
	case spec.Envelope == format.Diff && diffField < 0:
		return nil, refuse("the file has no field _diff, which ENVELOPE DIFF needs")
	case spec.RefuseChangeLog && spec.Envelope != format.Diff && diffField >= 0 && timeField >= 0:
		return nil, refuse("the data has _time and _diff fields, so it is a change log: " +
			"write ENVELOPE DIFF to apply it, or ENVELOPE APPEND to read each change as a row")
	}
	add := func(field int, column types.Column) int {
		selections, d.selected = append(selections, Selection{f.Fields[field], column.Type}), append(d.selected, column)
		return len(selections) - 1
	}
	d.selected, d.places, d.constants = nil, slices.Repeat([]int{-1}, len(fields)), slices.Repeat([]types.Value{types.Null}, len(fields))
	for i, column := range spec.Columns {
		switch hasDefault := i < len(spec.Defaults) && spec.Defaults[i] != nil; {
		case fields[i] >= 0:
			if i >= len(spec.Unused) || !spec.Unused[i] || canReject(column, f.Fields[fields[i]]) {
				d.places[i] = add(fields[i], column)
			}
		case !hasDefault || column.NotNull && spec.Defaults[i].Null:
			return nil, refuse("the file has no field for the column %q: give the column a DEFAULT if that is meant", column.Name)
		default:
			d.constants[i] = *spec.Defaults[i]
		}
	}
	if spec.Envelope == format.Diff {
		d.diff = add(diffField, types.Column{Name: "_diff", Type: types.Of(types.Int8), NotNull: true})
	}
	return selections, nil
}

// canReject reports whether a column is narrower than its field. It is then read
// even if unused, so that the rows do not depend on who reads them.
func canReject(column types.Column, f *Field) bool {
	return column.NotNull && !f.Required || !holdsAll(column.Type, f.Type)
}

func (d *Decoder) fill(p *format.Piece, c *Chunk) {
	n := c.Rows.Len()
	rejected := d.reject(p, c)
	if d.diff >= 0 {
		copy(c.Rows.Diffs, c.Rows.Columns[d.diff].Words)
	}
	p.Rows.Diffs = append(p.Rows.Diffs, c.Rows.Diffs...)
	p.Lines, _ = grow(p.Lines, n)
	for row := range p.Lines {
		p.Lines[row] = c.First + int64(row) + 1
	}
	for i, place := range d.places {
		if v := &p.Rows.Columns[i]; place < 0 {
			repeat(v, d.constants[i], n)
		} else {
			*v, c.Rows.Columns[place] = c.Rows.Columns[place], *v
		}
	}
	if rejected == nil {
		return
	}
	all, kept := *p.Rows, 0
	all.Columns, all.Diffs = slices.Clone(all.Columns), slices.Clone(all.Diffs)
	for i := range p.Rows.Columns {
		p.Rows.Columns[i] = types.Vector{Type: all.Columns[i].Type}
	}
	p.Rows.Diffs = p.Rows.Diffs[:0]
	for row := range n {
		if !rejected[row] {
			p.Rows.AppendRow(&all, row, all.Diffs[row])
			p.Lines[kept] = p.Lines[row]
			kept++
		}
	}
	p.Lines = p.Lines[:kept]
}

var (
	errNoValue  = errors.New("has no value, and is NOT NULL")
	errZeroDiff = errors.New("is 0, which is no change")
)

// reject lists the chunk's bad rows in p, and marks them. It returns nil if there are none.
func (d *Decoder) reject(p *format.Piece, c *Chunk) []bool {
	all := c.Faults
	for i, column := range d.selected {
		v := &c.Rows.Columns[i]
		for row := 0; (column.NotNull && v.MayHaveNulls() || i == d.diff) && row < v.Len(); row++ {
			if v.IsNull(row) {
				all = append(all, Fault{Row: row, Column: i, Err: errNoValue})
			} else if i == d.diff && v.Words[row] == 0 {
				all = append(all, Fault{Row: row, Column: i, Err: errZeroDiff})
			}
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b Fault) int { return a.Row - b.Row })
	rejected := make([]bool, c.Rows.Len())
	for len(all) > 0 {
		first := all[0]
		end, _ := slices.BinarySearchFunc(all, first.Row+1, compareRow)
		reason := fmt.Sprintf("column %q: %v", d.selected[first.Column].Name, first.Err)
		if errors.Is(first.Err, errNoValue) || errors.Is(first.Err, errZeroDiff) {
			reason = fmt.Sprintf("column %q %v", d.selected[first.Column].Name, first.Err)
		}
		p.Rejects = append(p.Rejects, format.Reject{
			Line: c.First + int64(first.Row) + 1, Reason: format.Printable(reason), Record: format.Printable(d.record(c, all[:end])),
		})
		rejected[first.Row], all = true, all[end:]
	}
	return rejected
}

// record shows as JSON the row that has some faults.
func (d *Decoder) record(c *Chunk, own []Fault) string {
	text := []byte{'{'}
	for i, column := range d.selected {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(types.AppendJSONString(text, []byte(column.Name)), ':')
		if at := slices.IndexFunc(own, func(f Fault) bool { return f.Column == i && f.Value != "" }); at >= 0 {
			text = types.AppendJSONString(text, []byte(own[at].Value))
		} else {
			text = types.FormatJSONLine(text, &c.Rows.Columns[i], own[0].Row, cmp.Or(d.spec.Zone, time.UTC))
		}
	}
	return string(append(text, '}'))
}
