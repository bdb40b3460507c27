package copyin

import (
	"bytes"
	"strings"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// decoder decodes chunks on one goroutine.
type decoder struct {
	*Stream
	consume Consumer
	rows    *batch.Batch
	// line is that of the last row begun.
	line      int
	unescaped []byte
}

func (d *decoder) decodeChunk(c chunk) error {
	d.line = c.linesBefore
	d.rows.Reset()
	for data := c.data; len(data) > 0; {
		end := bytes.IndexByte(data, '\n')
		if !c.plain || end < 0 {
			end = d.endOfRow(data)
		}
		if err := d.decodeRow(trimReturn(data[:end]), c.plain); err != nil {
			return err
		}
		if data = data[min(end+1, len(data)):]; d.rows.Len() == batch.Size || len(data) == 0 && d.rows.Len() > 0 {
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
		case d.Format.CSV:
			f = d.csvField(rest)
		default:
			f = d.textField(rest)
		}
		if f.unterminated {
			return d.badRow(row, "unterminated CSV quoted field")
		}
		if more = f.end < len(rest); more {
			rest = rest[f.end+1:]
		}
		if f.null {
			d.rows.Columns[i].AppendNull()
		} else if err := d.rows.Columns[i].AppendText(f.value, d.Zone); err != nil {
			return sqlerr.From(err).WithWhere("COPY %s, line %d, column %s: \"%s\"", d.Table, d.line, d.Fields[i].Name, excerpt(f.value))
		}
	}
	if more {
		return d.badRow(row, "extra data after last expected column")
	}
	d.rows.Diffs = append(d.rows.Diffs, 1)
	return nil
}

func (s *Stream) at(line int, err error) error {
	return sqlerr.From(err).WithWhere("COPY %s, line %d", s.Table, line)
}

func (d *decoder) badRow(row []byte, format string, args ...any) error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...).WithWhere("COPY %s, line %d: \"%s\"", d.Table, d.line, excerpt(row))
}

func excerpt(data []byte) string {
	const longest = 100
	text := strings.ToValidUTF8(strings.ReplaceAll(string(data[:min(len(data), longest)]), "\x00", "?"), "?")
	if len(data) > longest {
		return text + "..."
	}
	return text
}
