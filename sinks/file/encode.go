package file

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/types"
)

// encoder writes changes as lines of one format.
type encoder interface {
	// signature is how every file of this format and these columns begins.
	signature() []byte
	appendHeader(dst []byte) []byte
	appendRow(dst []byte, epoch int64, b *batch.Batch, row int) []byte
}

var encoders = map[string]func(sinks.Definition) encoder{"csv": newCSVEncoder, "json": newJSONEncoder}

// csvEncoder writes what PostgreSQL's COPY does: NULL is an empty field, and
// empty text is quoted.
type csvEncoder struct {
	columns []types.Column
	zone    *time.Location
	text    []byte
}

func newCSVEncoder(def sinks.Definition) encoder {
	return &csvEncoder{columns: def.Columns, zone: cmp.Or(def.Zone, time.UTC)}
}

func (e *csvEncoder) signature() []byte { return e.appendHeader(nil) }

func (e *csvEncoder) appendHeader(dst []byte) []byte {
	dst = append(dst, "_time,_diff"...)
	for _, column := range e.columns {
		dst = appendCSVField(append(dst, ','), []byte(column.Name))
	}
	return append(dst, '\n')
}

func (e *csvEncoder) appendRow(dst []byte, epoch int64, b *batch.Batch, row int) []byte {
	dst = strconv.AppendInt(dst, epoch, 10)
	dst = strconv.AppendInt(append(dst, ','), b.Diffs[row], 10)
	for i := range b.Columns {
		dst = append(dst, ',')
		if v := &b.Columns[i]; !v.IsNull(row) {
			e.text = types.FormatText(e.text[:0], v, row, e.zone)
			dst = appendCSVField(dst, e.text)
		}
	}
	return append(dst, '\n')
}

func appendCSVField(dst, text []byte) []byte {
	if len(text) > 0 && !bytes.ContainsAny(text, ",\"\r\n") {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' {
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// jsonEncoder writes values as PostgreSQL's to_json does.
type jsonEncoder struct {
	// keys has `,"name":` for each column.
	keys [][]byte
	zone *time.Location
	text []byte
}

func newJSONEncoder(def sinks.Definition) encoder {
	e := &jsonEncoder{zone: cmp.Or(def.Zone, time.UTC)}
	for _, column := range def.Columns {
		e.keys = append(e.keys, append(appendJSONString([]byte{','}, []byte(column.Name)), ':'))
	}
	return e
}

func (e *jsonEncoder) signature() []byte { return []byte(`{"_time":`) }

func (e *jsonEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *jsonEncoder) appendRow(dst []byte, epoch int64, b *batch.Batch, row int) []byte {
	dst = strconv.AppendInt(append(dst, `{"_time":`...), epoch, 10)
	dst = strconv.AppendInt(append(dst, `,"_diff":`...), b.Diffs[row], 10)
	for i := range b.Columns {
		dst = e.appendValue(append(dst, e.keys[i]...), &b.Columns[i], row)
	}
	return append(dst, '}', '\n')
}

func (e *jsonEncoder) appendValue(dst []byte, v *types.Vector, row int) []byte {
	kind := v.Type.Kind
	switch {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind == types.Bool:
		return strconv.AppendBool(dst, v.Words[row] != 0)
	}
	e.text = types.FormatText(e.text[:0], v, row, e.zone)
	switch {
	case kind.IsInteger() || kind.IsFloat() || kind == types.Numeric:
		// NaN and the infinities end in a letter, and JSON has no such numbers.
		if e.text[len(e.text)-1] <= '9' {
			return append(dst, e.text...)
		}
	case kind == types.Timestamp || kind == types.TimestampTZ:
		e.text = isoTimestamp(e.text)
	}
	return appendJSONString(dst, e.text)
}

// isoTimestamp puts a T between date and time, and gives an offset its minutes.
func isoTimestamp(text []byte) []byte {
	space := bytes.IndexByte(text, ' ')
	if space < 0 {
		return text
	}
	text[space] = 'T'
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	if sign := text[len(text)-3]; sign == '+' || sign == '-' {
		text = append(text, ":00"...)
	}
	if beforeChrist {
		text = append(text, " BC"...)
	}
	return text
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', 0xff: 0}

func appendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
