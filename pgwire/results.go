package pgwire

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// results is the engine.Client of one statement.
type results struct {
	*connection
	columns []types.Column
	// binary is nil if every column is text.
	binary []bool
	// copy is set when rows go as COPY data.
	copy *types.CopyFormat
	// copiesBinary says that COPY data, in or out, is binary, and unsent is its header until the first row.
	copiesBinary bool
	unsent       string
	// described is set if its rows need a description first.
	described *engine.Prepared
	// capturing keeps rows from being sent.
	capturing bool
	begun     bool

	ctx context.Context
	// stopCopy is set while a cancellation would interrupt the reading of COPY data.
	stopCopy   func()
	row, value []byte
}

func (c *connection) newResults(prepared *engine.Prepared, binary []bool) *results {
	return &results{connection: c, columns: prepared.Columns, binary: binary, copy: prepared.Copy, copiesBinary: prepared.CopiesBinary()}
}

func rowDescription(p *engine.Prepared, binary []bool) *pgproto3.RowDescription {
	description := &pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, len(p.Columns))}
	for i, column := range p.Columns {
		t := column.Type
		description.Fields[i] = pgproto3.FieldDescription{Name: []byte(column.Name), DataTypeOID: t.OID(), DataTypeSize: t.Kind.Size(), TypeModifier: t.Modifier()}
		description.Fields[i].TableOID, description.Fields[i].TableAttributeNumber = p.Origin(i)
		if binary != nil && binary[i] {
			description.Fields[i].Format = pgproto3.BinaryFormat
		}
	}
	return description
}

// begin sends what comes before the rows, once.
func (r *results) begin() {
	if r.begun {
		return
	}
	if r.begun = true; r.described != nil {
		r.send(rowDescription(r.described, r.binary))
	}
	if r.copy != nil {
		r.beginCopyOut()
	}
}

// Rows implements engine.Client.
func (r *results) Rows(b *batch.Batch) error {
	r.begin()
	zone := r.session.Zone()
	for row, copies := range b.Diffs {
		if copies == 0 {
			continue
		}
		if r.copy != nil {
			r.row = r.appendCopyData(r.row[:0], b, row, zone)
		} else {
			r.row = r.appendDataRow(r.row[:0], b, row, zone)
		}
		if len(r.row) > math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a result row is larger than 2 GiB")
		}
		if r.unsent != "" {
			const typeAndLength = 5
			r.sendCopyData(r.row[typeAndLength:])
			copies--
		}
		for range copies {
			if err := r.addRow(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *results) addRow() error {
	if r.out = append(r.out, r.row...); len(r.out) < flushSize || r.capturing {
		return nil
	}
	return cmp.Or(r.flush(), r.ctx.Err())
}

func (r *results) appendDataRow(dst []byte, b *batch.Batch, row int, zone *time.Location) []byte {
	dst = binary.BigEndian.AppendUint16(append(dst, 'D', 0, 0, 0, 0), uint16(len(b.Columns)))
	for i := range b.Columns {
		v := &b.Columns[i]
		if dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32); v.IsNull(row) {
			continue
		}
		start := len(dst)
		if r.binary != nil && r.binary[i] {
			dst = types.FormatBinary(dst, v, row)
		} else {
			dst = types.FormatText(dst, v, row, zone)
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return finishMessage(dst)
}

// finishMessage fills in the length of a message that starts with its type and four spare bytes.
func finishMessage(message []byte) []byte {
	binary.BigEndian.PutUint32(message[1:], uint32(len(message)-1))
	return message
}

// Flush implements engine.Client.
func (r *results) Flush() error {
	r.begin()
	return r.flush()
}

// Notice implements engine.Client.
func (r *results) Notice(severity engine.Severity, notice *sqlerr.Error) {
	r.send((*pgproto3.NoticeResponse)(response(string(severity), notice, "")))
}
