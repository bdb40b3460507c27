package file

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// flushBytes is how much output is gathered before it is written.
const flushBytes = 256 << 10

// lineEncoder writes only whole lines.
type lineEncoder struct {
	out       io.Writer
	appendRow func(dst []byte, rows *batch.Batch, row int) []byte
	pending   []byte
}

func (e *lineEncoder) Write(rows *batch.Batch) error {
	for row := range rows.Diffs {
		if e.pending = e.appendRow(e.pending, rows, row); len(e.pending) >= flushBytes {
			if err := e.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *lineEncoder) Close() error {
	_, err := e.out.Write(e.pending)
	e.pending = e.pending[:0]
	return err
}

// openCSV writes what PostgreSQL's COPY does: NULL is an empty field, and empty text is quoted.
func openCSV(c *config, out io.Writer, continued bool) encoder {
	var text []byte
	zone := cmp.Or(c.Zone, time.UTC)
	e := &lineEncoder{out: out, appendRow: func(dst []byte, rows *batch.Batch, row int) []byte {
		for i := range rows.Columns {
			if v := &rows.Columns[i]; !v.IsNull(row) {
				text = types.FormatText(text[:0], v, row, zone)
				dst = c.appendCSVField(dst, text, v.Type.Kind)
			}
			dst = append(dst, ',')
		}
		return append(dst[:len(dst)-1], '\n')
	}}
	if !continued {
		e.pending = csvHeader(c)
	}
	return e
}

func csvHeader(c *config) (line []byte) {
	for _, column := range c.written {
		line = append(c.appendCSVField(line, []byte(column.Name), types.Text), ',')
	}
	return append(line[:len(line)-1], '\n')
}

func (c *config) appendCSVField(dst, text []byte, kind types.Kind) []byte {
	if c.spreadsheetSafe && !kind.IsInteger() && !kind.IsFloat() && kind != types.Numeric && beginsLikeFormula(text) {
		text = append([]byte{'\''}, text...)
	}
	return types.CSVWithHeader.AppendField(dst, text, len(c.written))
}

// beginsLikeFormula allows for spreadsheets that trim cells, or take full-width signs.
func beginsLikeFormula(text []byte) bool {
	first, _ := utf8.DecodeRune(bytes.TrimLeft(text, " "))
	return strings.ContainsRune("=+-@\t\r\n＝＋－＠", first)
}

func openJSON(c *config, out io.Writer, _ bool) encoder {
	members := sinks.NewJSONMembers(c.written, nil, c.Zone)
	return &lineEncoder{out: out, appendRow: func(dst []byte, rows *batch.Batch, row int) []byte {
		return append(members.Append(append(dst, '{'), sinks.Row{Batch: rows, Index: row}), '}', '\n')
	}}
}

// jsonBeginning returns what comes before the first value of each line.
func jsonBeginning(c *config) []byte {
	return append(types.AppendJSONString([]byte{'{'}, []byte(c.written[0].Name)), ':')
}
