package file

import (
	"cmp"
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
		dst = e.appendField(append(dst, ','), []byte(column.Name))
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
			dst = e.appendField(dst, e.text)
		}
	}
	return append(dst, '\n')
}

func (e *csvEncoder) appendField(dst, text []byte) []byte {
	const leadingColumns = 2
	return types.CSVWithHeader.AppendField(dst, text, leadingColumns+len(e.columns))
}

// jsonEncoder writes values as PostgreSQL's to_json does.
type jsonEncoder struct {
	// keys has `,"name":` for each column.
	keys [][]byte
	zone *time.Location
}

func newJSONEncoder(def sinks.Definition) encoder {
	e := &jsonEncoder{zone: cmp.Or(def.Zone, time.UTC)}
	for _, column := range def.Columns {
		e.keys = append(e.keys, append(types.AppendJSONString([]byte{','}, []byte(column.Name)), ':'))
	}
	return e
}

func (e *jsonEncoder) signature() []byte { return []byte(`{"_time":`) }

func (e *jsonEncoder) appendHeader(dst []byte) []byte { return dst }

func (e *jsonEncoder) appendRow(dst []byte, epoch int64, b *batch.Batch, row int) []byte {
	dst = strconv.AppendInt(append(dst, `{"_time":`...), epoch, 10)
	dst = strconv.AppendInt(append(dst, `,"_diff":`...), b.Diffs[row], 10)
	for i := range b.Columns {
		dst = types.FormatJSONLine(append(dst, e.keys[i]...), &b.Columns[i], row, e.zone)
	}
	return append(dst, '}', '\n')
}
