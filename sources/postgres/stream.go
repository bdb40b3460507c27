package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// stream is a cdc.Stream from a slot.
type stream struct {
	*session
	decoder
	// floor is the earliest position of a resting table, which the slot must not pass.
	floor lsn
	// durable is what the slot may be told: no table needs anything before it.
	durable atomic.Uint64
	// received is the end of the log as far as the server has told of it.
	received atomic.Uint64
	// asked receives when the server wants a report at once.
	asked chan struct{}
	// heard is set by every message, receiving while one is awaited, and silent once that has taken too long.
	heard, receiving, silent atomic.Bool
}

func (s *session) stream(ctx context.Context, holders []*cdc.Table) error {
	st := &stream{session: s, floor: math.MaxUint64, asked: make(chan struct{}, 1)}
	from := st.floor
	for _, t := range s.tables {
		from = min(from, t.Start.(lsn))
	}
	for _, t := range holders {
		if t.Resting {
			st.floor = min(st.floor, t.Start.(lsn))
		}
	}
	if err := s.start(ctx, from); err != nil {
		return err
	}
	// The server would skip to the slot's position without a word. Now that the slot is ours, that cannot move.
	confirmed, err := s.control.confirmed(ctx, s.slot)
	if err != nil {
		return err
	}
	for _, t := range s.tables {
		if err := s.checkSlot(t.Table, t.Start.(lsn), confirmed); err != nil {
			return err
		}
	}
	st.durable.Store(uint64(confirmed))
	st.decoder = decoder{group: s.group, tables: s.tables, reached: from, recheck: s.checkAfter, routes: map[uint32]*route{}}
	s.group.Connected()

	reporting, stop := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	defer reporter.Wait()
	defer stop()
	reporter.Go(func() { st.report(reporting) })
	return s.group.Follow(ctx, st, from)
}

func (s *session) start(ctx context.Context, from lsn) error {
	if !s.transient {
		if err := s.control.freeSlot(ctx, s.slot); err != nil {
			return err
		}
	}
	// Even while it decodes what it does not send, the server then speaks twice in each timeout.
	if _, err := s.reader.query(ctx, fmt.Sprint("SET wal_sender_timeout = ", min(s.reader.timeout.Milliseconds(), math.MaxInt32))); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.reader.timeout)
	defer cancel()
	return explain(pglogrepl.StartReplication(ctx, s.reader.PgConn, s.slot, pglogrepl.LSN(from), pglogrepl.StartReplicationOptions{
		Mode: pglogrepl.LogicalReplication, PluginArgs: []string{"proto_version '1'", "publication_names " + pgclient.Literal(pgclient.Quote(s.publication.name))},
	}))
}

func (st *stream) Receive() ([]byte, error) {
	st.receiving.Store(true)
	defer st.receiving.Store(false)
	for {
		message, err := st.reader.Frontend().Receive()
		st.heard.Store(true)
		switch message := message.(type) {
		case nil:
			if st.silent.Load() {
				err = fmt.Errorf("it has sent nothing for %s", st.reader.timeout)
			}
			return nil, explain(err)
		case *pgproto3.ErrorResponse:
			err := explain(pgconn.ErrorResponseToPgError(message))
			if message.Code == string(sqlerr.UndefinedObject) {
				// The next connection finds out what became of the publication.
				err = sources.Passing(err)
			}
			return nil, err
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, explain(io.EOF)
		case *pgproto3.CopyData:
			if len(message.Data) == 0 {
				return nil, sqlerr.New(sqlerr.ProtocolViolation, "PostgreSQL sent an empty message")
			}
			if message.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
				st.noteKeepalive(message.Data[1:])
			}
			return bytes.Clone(message.Data), nil
		}
	}
}

func (st *stream) noteKeepalive(data []byte) {
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data)
	if err != nil {
		return
	}
	if st.received.Store(uint64(keepalive.ServerWALEnd)); keepalive.ReplyRequested {
		select {
		case st.asked <- struct{}{}:
		default:
		}
	}
}

func (st *stream) Interrupt() { st.reader.Conn().Close() }

func (st *stream) Committed() {
	durable := st.floor
	for _, t := range st.session.tables {
		// A position that cannot be parsed counts as 0, which holds the slot where it is.
		stored, _ := parseLSN(t.Stored)
		durable = min(durable, stored)
	}
	st.durable.Store(max(st.durable.Load(), uint64(durable)))
}

// report confirms the slot, shows the server that we live however long a commit takes, and ends a silent connection.
func (st *stream) report(ctx context.Context) {
	const interval = 250 * time.Millisecond
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var quiet time.Duration
	for {
		durable := st.durable.Load()
		received := max(durable, st.received.Load())
		var message []byte
		select {
		case <-ctx.Done():
			return
		case <-st.asked:
			// A server that is stopping waits until all is flushed, or if told of no flush, until all is received.
			message = status(received, 0, false)
		case <-ticker.C:
			if quiet += interval; st.heard.Swap(false) || !st.receiving.Load() {
				quiet = 0
			}
			message = status(received, durable, quiet >= st.reader.timeout/4)
		}
		st.silent.Store(quiet > st.reader.timeout)
		if _, err := st.reader.Conn().Write(message); err != nil {
			return
		}
		if st.silent.Load() {
			st.Interrupt()
		}
	}
}

// status returns a standby status update. The library's would confirm what is received when told of no flush.
func status(received, flushed uint64, wantReply bool) []byte {
	const length = 4 + 1 + 4*8 + 1
	dst := append(binary.BigEndian.AppendUint32([]byte{'d'}, length), pglogrepl.StandbyStatusUpdateByteID)
	for _, field := range []uint64{received, flushed, flushed, uint64(time.Now().UnixMicro() + types.UnixEpochMicros)} {
		dst = binary.BigEndian.AppendUint64(dst, field)
	}
	if wantReply {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// headQuery finds the end of the log. The stream has only what is flushed, which an asynchronous commit may not be,
// so if there is more, it commits a message that decoding ignores.
const headQuery = `SET synchronous_commit = local; SELECT CASE WHEN pg_current_wal_insert_lsn() = flushed THEN flushed
	ELSE pg_logical_emit_message(true, 'freshet', '') END FROM pg_current_wal_flush_lsn() flushed`

func (st *stream) Head(ctx context.Context) (cdc.Position, error) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	head, err := st.control.row(ctx, headQuery)
	if err != nil {
		return nil, err
	}
	return parseLSN(head[0])
}

func (st *stream) Check(ctx context.Context) error {
	if err := st.checkAwaited(ctx); err != nil {
		return err
	}
	return st.checkTables(ctx)
}
