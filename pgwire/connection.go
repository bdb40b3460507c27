package pgwire

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	// maxMessageSize bounds a query, its parameters, or one piece of COPY data.
	maxMessageSize = 256 << 20
	// flushSize is how much output gathers before it is sent unasked.
	flushSize = 64 << 10
	// farewell is how long a closing server tries to tell a client why.
	farewell = time.Second
)

// connection is one client.
type connection struct {
	server  *Server
	id      uint32
	secret  [4]byte
	socket  net.Conn
	reader  *bufio.Reader
	backend *pgproto3.Backend
	// peeked is a message that has been received and not yet handled.
	peeked pgproto3.FrontendMessage
	out    []byte
	// broken is the error after which nothing more can be exchanged.
	broken error

	session *engine.Session
	// skipping says that an extended query has failed, and Sync is awaited.
	skipping bool
	// idle says that nothing has come since ReadyForQuery.
	idle bool

	hangUp hangUpWatch
	// life ends with the server, or by end.
	life context.Context
	end  context.CancelCauseFunc

	// mutex guards the fields below it.
	mutex   sync.Mutex
	ctx     context.Context
	cancel  context.CancelFunc
	running bool
}

func newConnection(s *Server, id uint32, socket net.Conn) *connection {
	c := &connection{
		server: s, id: id, socket: socket, reader: bufio.NewReader(socket),
	}
	c.life, c.end = context.WithCancelCause(s.ctx)
	_, _ = rand.Read(c.secret[:]) // It never fails.
	c.backend = pgproto3.NewBackend(c.reader, io.Discard)
	c.backend.SetMaxBodyLen(maxMessageSize)
	return c
}

func (c *connection) serve() {
	// TLS replaces c.socket with one that wraps this.
	socket := c.socket
	defer func() { _ = c.socket.Close() }()
	defer c.end(nil)
	defer context.AfterFunc(c.life, func() { interrupt(socket) })()
	defer func() {
		if recovered := recover(); recovered != nil {
			c.server.logger.Error("connection panicked", "panic", recovered, "stack", string(debug.Stack()))
			c.out = c.out[:0]
			c.fatal(sqlerr.Recovered(recovered))
		}
		if c.session != nil {
			c.session.Close()
		}
	}()
	err := c.startUp()
	for err == nil && c.life.Err() == nil {
		err = c.handleNext()
	}
	var reason *sqlerr.Error
	if c.server.ctx.Err() != nil {
		c.fatal(engine.ErrClosed)
	} else if errors.As(cmp.Or(context.Cause(c.life), err), &reason) {
		c.fatal(reason)
	}
}

// receive returns the next message, which is valid until the one after.
func (c *connection) receive() (pgproto3.FrontendMessage, error) {
	if message := c.peeked; message != nil {
		c.peeked = nil
		return message, nil
	}
	message, err := c.backend.Receive()
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		// After a deadline, the rest of a message can still be received.
		return message, err
	}
	var network net.Error
	var tooLarge *pgproto3.ExceededMaxBodyLenErr
	switch {
	case errors.As(err, &tooLarge):
		err = sqlerr.New(sqlerr.ProgramLimitExceeded, "a message is larger than %d MiB", maxMessageSize>>20).WithHint("Send large data with COPY, in pieces.")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &network):
		err = errDisconnected
	default:
		err = sqlerr.New(sqlerr.ProtocolViolation, "invalid message: %v", err)
	}
	c.broken = err
	return nil, err
}

// errDisconnected is not an end of file, so that cut-off COPY data is never taken for whole.
var errDisconnected = errors.New("the client has disconnected")

// awaitNext is receive, within the session's limit on idling if the client has been asked for a query.
func (c *connection) awaitNext() (pgproto3.FrontendMessage, error) {
	limit, exceeded := c.session.IdleLimit()
	idle := c.idle
	if c.idle = false; limit == 0 || !idle {
		return c.receive()
	}
	timer := time.AfterFunc(limit, func() { _ = c.socket.SetReadDeadline(time.Now()) })
	message, err := c.receive()
	if !timer.Stop() {
		return nil, exceeded
	}
	return message, err
}

// handleNext handles one message. An error ends the connection.
func (c *connection) handleNext() error {
	message, err := c.awaitNext()
	if err != nil {
		return err
	}
	switch message := message.(type) {
	case *pgproto3.Terminate:
		return errDisconnected
	case *pgproto3.Sync:
		c.skipping = false
		c.ready()
	case *pgproto3.Flush:
		_ = c.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail:
		// These are the rest of a COPY that has failed.
	case *pgproto3.Query:
		if !c.skipping {
			c.simpleQuery(message.String)
			c.ready()
		}
	default:
		if !c.skipping {
			c.extended(message)
		}
	}
	return c.broken
}

func (c *connection) send(message pgproto3.BackendMessage) {
	encoded, err := message.Encode(c.out)
	if err != nil {
		c.broken = sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot send a message: %v", err)
		return
	}
	c.out = encoded
}

func (c *connection) flush() error {
	if len(c.out) > 0 {
		if _, err := c.socket.Write(c.out); err != nil {
			c.broken = errDisconnected
		}
	}
	if c.out = c.out[:0]; cap(c.out) > 16*flushSize {
		c.out = nil
	}
	return c.broken
}

// ready ends the group of statements, reports the settings that have changed, and asks for the next query.
func (c *connection) ready() {
	if c.broken == nil {
		if err := c.endGroup(); err != nil {
			c.sendError(err, "")
		}
	}
	if c.broken != nil {
		return
	}
	c.session.ReportSettings(func(name, value string) { c.send(&pgproto3.ParameterStatus{Name: name, Value: value}) })
	status := c.session.TransactionStatus()
	if status == 'I' {
		c.session.ClosePortals()
	}
	c.send(&pgproto3.ReadyForQuery{TxStatus: status})
	c.idle = true
	_ = c.flush()
}

// response describes an error or a notice. Its position, a byte offset in sql, becomes a count of characters.
func response(severity string, e *sqlerr.Error, sql string) *pgproto3.ErrorResponse {
	r := &pgproto3.ErrorResponse{
		Severity: severity, SeverityUnlocalized: severity, Code: string(e.Code),
		Message: printable(e.Message), Detail: printable(e.Detail), Hint: printable(e.Hint), Where: printable(e.Where),
		SchemaName: e.About.Schema, TableName: e.About.Table, ColumnName: e.About.Column, ConstraintName: e.About.Constraint, Routine: e.About.Routine,
	}
	if e.Position > 0 && e.Position <= len(sql)+1 {
		r.Position = int32(utf8.RuneCountInString(sql[:e.Position-1]) + 1)
	}
	return r
}

func (c *connection) sendError(err error, sql string) {
	c.session.Fail()
	if c.broken != nil || c.life.Err() != nil {
		c.broken = cmp.Or(c.broken, errDisconnected)
		return
	}
	e := sqlerr.From(err)
	if e.Code == sqlerr.InternalError {
		c.server.logger.Error("statement failed", "error", e.Message)
	}
	c.send(response("ERROR", e, sql))
}

func (c *connection) fatal(reason *sqlerr.Error) {
	c.send(response("FATAL", reason, ""))
	_ = c.flush()
}

// printable keeps a message from holding what would end or break its field.
func printable(text string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\uFFFD"), "\uFFFD")
}
