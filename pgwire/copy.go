package pgwire

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/sql/sqlerr"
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
	format, formats := r.copyFormats(fields)
	r.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: formats})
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

// copyFormats returns the format of the data, and that of each field.
func (r *results) copyFormats(fields int) (byte, []uint16) {
	if r.copiesBinary {
		return pgproto3.BinaryFormat, slices.Repeat([]uint16{pgproto3.BinaryFormat}, fields)
	}
	return pgproto3.TextFormat, make([]uint16, fields)
}
