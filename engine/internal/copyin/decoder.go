package copyin

import (
	"bytes"
	"encoding/binary"
	"strings"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// decoder decodes chunks on one goroutine.
type decoder struct {
	*Stream
	consume Consumer
	rows    *batch.Batch
	// line is that of the last row begun.
	line      int
	unescaped []byte
	// quick says that the chunk is plain, of valid encoding, and has no column with its own rule for NULL.
	quick bool
	marks []uint32
}

// spareDecoders has buffers that earlier streams have grown.
var spareDecoders sync.Pool

func newDecoder(s *Stream, consume Consumer) *decoder {
	d := &decoder{Stream: s, consume: consume, rows: batch.New(types.ColumnTypes(s.Fields))}
	if spare, ok := spareDecoders.Get().(*decoder); ok {
		columns := spare.rows.Columns[:cap(spare.rows.Columns)]
		d.rows.Diffs, d.marks = spare.rows.Diffs[:0], spare.marks
		// Those of a wider table are carried along behind ours.
		d.rows.Columns = append(d.rows.Columns, columns[min(len(s.Fields), len(columns)):]...)[:len(s.Fields)]
		for i := range min(len(s.Fields), len(columns)) {
			d.rows.Columns[i].Words, d.rows.Columns[i].Data = columns[i].Words[:0], columns[i].Data[:0]
		}
	}
	return d
}

func (d *decoder) release() { spareDecoders.Put(&decoder{rows: d.rows, marks: d.marks}) }

func (d *decoder) decodeChunk(c chunk) error {
	d.line = c.linesBefore
	d.rows.Reset()
	if c.wholeInput && len(c.data) == 0 {
		d.line++
		return d.checkHeader(nil)
	}
	d.quick = c.plain && !d.Format.Binary && d.Format.ForceNotNull == nil && d.Format.ForceNull == nil && types.CheckEncoding(c.data) == nil
	byColumns := d.quick && d.goesByColumns()
	for data := c.data; len(data) > 0; {
		var err error
		if byColumns && (d.line > 0 || !d.Format.Header) {
			length := d.decodeColumns(data)
			data, byColumns = data[length:], length > 0
		} else if d.Format.Binary {
			data, err = d.decodeBinaryRow(data)
		} else {
			end := bytes.IndexByte(data, d.newline)
			if !c.plain || end < 0 {
				end = d.endOfRow(data)
			}
			data, err = data[min(end+1, len(data)):], d.decodeRow(trimReturn(data[:end]), c.plain)
		}
		if err != nil {
			return err
		}
		if d.rows.Len() == batch.Size || len(data) == 0 && d.rows.Len() > 0 {
			if row, err := d.consume(d.rows); err != nil {
				return d.at(d.line-d.rows.Len()+row+1, err)
			}
			d.rows.Reset()
		}
	}
	return nil
}

func trimReturn(row []byte) []byte {
	if last := len(row) - 1; last >= 0 && row[last] == '\r' {
		return row[:last]
	}
	return row
}

func (d *decoder) decodeRow(row []byte, plain bool) error {
	if d.line++; d.line == 1 && d.Format.Header {
		return d.checkHeader(row)
	}
	if d.quick && d.decodeQuickly(row) {
		return nil
	}
	rest, more := row, len(d.Fields) > 0 || len(row) > 0
	for i := range d.Fields {
		if !more {
			return d.badRow(row, "missing data for column %q", d.Fields[i].Name)
		}
		var f field
		switch {
		case plain:
			for delimiter := d.Format.Delimiter; f.end < len(rest) && rest[f.end] != delimiter; {
				f.end++
			}
			f.value = rest[:f.end]
			f.null = string(f.value) == d.Format.Null
		default:
			f = d.field(rest)
		}
		if f.unterminated {
			return d.badRow(row, "unterminated CSV quoted field")
		}
		if more = f.end < len(rest); more {
			rest = rest[f.end+1:]
		}
		if d.Format.ForceNotNull != nil && d.Format.ForceNotNull[i] && f.null {
			f.null = false
		} else if d.Format.ForceNull != nil && d.Format.ForceNull[i] {
			f.null = string(f.value) == d.Format.Null
		}
		if f.null {
			d.rows.Columns[i].AppendNull()
		} else if err := d.rows.Columns[i].AppendText(f.value, d.Zone); err != nil {
			err := sqlerr.From(err).WithWhere("COPY %s, line %d, column %s: \"%s\"", d.Table, d.line, d.Fields[i].Name, excerpt(f.value))
			if len(d.split(row)) <= len(d.Fields) {
				return err
			}
			// A stray delimiter is the likelier cause.
			more = true
			break
		}
	}
	if more {
		return d.badRow(row, "extra data after last expected column")
	}
	d.rows.Diffs = append(d.rows.Diffs, 1)
	return nil
}

// decodeQuickly adds a row, unless something is wrong with it, which decodeRow will then tell.
func (d *decoder) decodeQuickly(row []byte) bool {
	delimiter, start := d.Format.Delimiter, 0
	for i := range d.rows.Columns {
		if start > len(row) {
			start = -1
			break
		}
		end := endOfField(row, start, delimiter)
		if !d.appendField(&d.rows.Columns[i], row[start:end]) {
			start = -1
			break
		}
		start = end + 1
	}
	if start != len(row)+1 {
		d.rows.Truncate(d.rows.Len())
		return false
	}
	d.rows.Diffs = append(d.rows.Diffs, 1)
	return true
}

// appendField adds a value of a quick chunk, and reports whether it is valid.
func (d *decoder) appendField(v *types.Vector, value []byte) bool {
	if string(value) == d.Format.Null {
		v.AppendNull()
		return true
	}
	return v.AppendPlain(value) || v.AppendText(value, d.Zone) == nil
}

// endOfField returns the place of the next delimiter, or the row's length. It may look beyond that.
func endOfField(row []byte, at int, delimiter byte) int {
	for ; at < len(row) && at+8 <= cap(row); at += 8 {
		if found := types.IndexInWord(binary.LittleEndian.Uint64(row[at:at+8]), delimiter); found < 8 {
			return min(at+found, len(row))
		}
	}
	for at < len(row) && row[at] != delimiter {
		at++
	}
	return min(at, len(row))
}

// split returns a copy of each field of a row.
func (d *decoder) split(row []byte) (fields []field) {
	for more := true; more; {
		f := d.field(row)
		if more = f.end < len(row); more {
			row = row[f.end+1:]
		}
		f.value = bytes.Clone(f.value)
		fields = append(fields, f)
	}
	return fields
}

// checkHeader compares the names, if that has been asked for.
func (d *decoder) checkHeader(row []byte) error {
	if !d.Format.MatchHeader {
		return nil
	}
	names := d.split(row)
	if len(names) != len(d.Fields) {
		return d.badRow(row, "wrong number of fields in header line: got %d, expected %d", len(names), len(d.Fields))
	}
	for i, name := range names {
		if want := d.Fields[i].Name; name.null {
			return d.badRow(row, `column name mismatch in header line field %d: got null value ("%s"), expected "%s"`, i+1, d.Format.Null, want)
		} else if string(name.value) != want {
			return d.badRow(row, `column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, excerpt(name.value), want)
		}
	}
	return nil
}

func (s *Stream) at(line int, err error) error {
	return sqlerr.From(err).WithWhere("COPY %s, line %d", s.Table, line)
}

func (d *decoder) badRow(row []byte, format string, args ...any) error {
	return malformed(format, args...).WithWhere("COPY %s, line %d: \"%s\"", d.Table, d.line, excerpt(row))
}

func excerpt(data []byte) string {
	const longest = 100
	text := strings.ToValidUTF8(strings.ReplaceAll(string(data[:min(len(data), longest)]), "\x00", "?"), "?")
	if len(data) > longest {
		return text + "..."
	}
	return text
}
