package pgwire

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// binaryHeader has no flags and no extension.
const binaryHeader = types.CopySignature + "\x00\x00\x00\x00\x00\x00\x00\x00"

func (r *results) beginCopyOut() {
	format, formats := r.copyFormats(len(r.columns))
	r.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: formats})
	if r.copy.Binary {
		r.binary, r.unsent = slices.Repeat([]bool{true}, len(r.columns)), binaryHeader
	}
	if !r.copy.Header {
		return
	}
	var names []byte
	for i, column := range r.columns {
		if i > 0 {
			names = append(names, r.copy.Delimiter)
		}
		names = r.copy.AppendField(names, []byte(column.Name), len(r.columns))
	}
	r.send(&pgproto3.CopyData{Data: append(names, '\n')})
}

func (r *results) appendCopyData(dst []byte, b *batch.Batch, row int, zone *time.Location) []byte {
	if r.copy.Binary {
		// A binary row is laid out as the body of a DataRow is.
		dst = r.appendDataRow(dst, b, row, zone)
		dst[0] = 'd'
		return dst
	}
	dst = append(dst, 'd', 0, 0, 0, 0)
	for i := range b.Columns {
		if i > 0 {
			dst = append(dst, r.copy.Delimiter)
		}
		if b.Columns[i].IsNull(row) {
			dst = append(dst, r.copy.Null...)
			continue
		}
		r.value = types.FormatText(r.value[:0], &b.Columns[i], row, zone)
		dst = r.copy.AppendValue(dst, r.value, i, len(b.Columns))
	}
	return finishMessage(append(dst, '\n'))
}

// sendCopyData sends data in one message with what is unsent. Drivers expect the header in that of the first row.
func (r *results) sendCopyData(data []byte) {
	r.send(&pgproto3.CopyData{Data: append([]byte(r.unsent), data...)})
	r.unsent = ""
}

func (r *results) endCopyOut() {
	if r.copy.Binary {
		r.sendCopyData([]byte(types.CopyTrailer))
	}
	r.send(&pgproto3.CopyDone{})
}
