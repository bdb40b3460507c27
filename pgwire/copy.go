package pgwire

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// CopyIn implements engine.Client.
func (r *results) CopyIn(ctx context.Context, fields int) (io.Reader, error) {
	r.stopWatching()
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(interrupted)
		_ = r.socket.SetReadDeadline(time.Now())
	})
	r.stopCopy = func() {
		if !stop() {
			<-interrupted
			_ = r.socket.SetReadDeadline(time.Time{})
		}
	}
	r.send(&pgproto3.CopyInResponse{ColumnFormatCodes: make([]uint16, fields)})
	return &copyReader{results: r}, r.flush()
}

// copyReader reads CopyData messages as a stream, which ends only at CopyDone.
type copyReader struct {
	*results
	unread []byte
	done   bool
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.done {
			return 0, io.EOF
		}
		message, err := r.receive()
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = context.Canceled
		}
		if err != nil {
			return 0, err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			r.unread = message.Data
		case *pgproto3.CopyDone:
			r.done = true
		case *pgproto3.CopyFail:
			return 0, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", message.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
			// Clients send these before they know that the statement is a COPY.
		default:
			r.broken = sqlerr.New(sqlerr.ProtocolViolation, "unexpected message %T during COPY from stdin", message)
			return 0, r.broken
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *results) beginCopyOut() {
	r.send(&pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, len(r.columns))})
	if !r.copy.Header {
		return
	}
	names := &batch.Batch{Columns: make([]types.Vector, len(r.columns))}
	for i, column := range r.columns {
		names.Columns[i].Type = types.Of(types.Text)
		names.Columns[i].AppendBytes([]byte(column.Name))
	}
	r.out = append(r.out, r.appendCopyData(nil, names, 0, time.UTC)...)
}

func (r *results) appendCopyData(dst []byte, b *batch.Batch, row int, zone *time.Location) []byte {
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
		dst = r.copy.AppendField(dst, r.value, len(b.Columns))
	}
	return finishMessage(append(dst, '\n'))
}

func (r *results) endCopyOut() { r.send(&pgproto3.CopyDone{}) }
