package copyin

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	readSize = 256 << 10
	// maxRowSize bounds the memory that one row, or one unclosed quote, can take.
	maxRowSize = 256 << 20
)

// Decoder decodes one stream.
type Decoder struct {
	Format planner.CopyFormat
	// Table is the name that errors give.
	Table  string
	Fields []types.Column
	Zone   *time.Location

	rows *batch.Batch
	// line counts rows, as PostgreSQL does, the header included.
	line int
	// ended says that the end marker has been seen.
	ended     bool
	unescaped []byte
}

// Decode reads data to its end, and lends its rows to consume, which names the
// row that it fails on. The first error ends it.
func (d *Decoder) Decode(data io.Reader, consume func(*batch.Batch) (failedRow int, err error)) error {
	d.rows = batch.New(types.ColumnTypes(d.Fields))
	buffer := make([]byte, 0, readSize)
	for atEnd := false; !atEnd; {
		if len(buffer) == cap(buffer) {
			if len(buffer) >= maxRowSize {
				return d.at(d.line+1, sqlerr.New(sqlerr.ProgramLimitExceeded, "a row is longer than %d MiB", maxRowSize>>20).WithHint("Look for a quote that is never closed."))
			}
			buffer = append(make([]byte, 0, 2*len(buffer)), buffer...)
		}
		n, err := io.ReadFull(data, buffer[len(buffer):cap(buffer)])
		if atEnd = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !atEnd {
			return err
		}
		rest, err := d.decodeRows(buffer[:len(buffer)+n], atEnd, consume)
		if err != nil {
			return err
		}
		buffer = append(buffer[:0], rest...)
	}
	return d.flush(consume)
}

// decodeRows decodes the whole rows of data and returns what is left.
func (d *Decoder) decodeRows(data []byte, atEnd bool, consume func(*batch.Batch) (int, error)) ([]byte, error) {
	special := byte('\\')
	if d.Format.CSV {
		special = d.Format.Quote
	}
	// plain counts the bytes ahead that are known to hold nothing quoted or escaped.
	for plain := 0; len(data) > 0 && !d.ended; {
		if plain <= 0 {
			if plain = bytes.IndexByte(data, special); plain < 0 {
				plain = len(data)
			}
		}
		end := bytes.IndexByte(data[:plain], '\n')
		simple := end >= 0
		if !simple {
			end = d.endOfRow(data)
		}
		if end == len(data) && !atEnd {
			return data, nil
		}
		if err := d.decodeRow(bytes.TrimSuffix(data[:end], []byte{'\r'}), simple); err != nil {
			return nil, err
		}
		data, plain = data[min(end+1, len(data)):], plain-end-1
		if d.rows.Full() {
			if err := d.flush(consume); err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

func (d *Decoder) flush(consume func(*batch.Batch) (int, error)) error {
	if d.rows.Len() == 0 {
		return nil
	}
	defer d.rows.Reset()
	if row, err := consume(d.rows); err != nil {
		return d.at(d.line-d.rows.Len()+row+1, err)
	}
	return nil
}

func (d *Decoder) decodeRow(row []byte, simple bool) error {
	if string(row) == `\.` {
		d.ended = true
		return nil
	}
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
		case simple:
			f = d.plainField(rest)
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

func (d *Decoder) at(line int, err error) error {
	return sqlerr.From(err).WithWhere("COPY %s, line %d", d.Table, line)
}

func (d *Decoder) badRow(row []byte, format string, args ...any) error {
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
