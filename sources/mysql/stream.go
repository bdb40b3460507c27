package mysql

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sources/internal/cdc"
)

// stream is a cdc.Stream of a server's binary log.
type stream struct {
	*decoder
	log, control *conn
	// purged is as of the last Check, and idleBeats counts the heartbeats for which the stream has lacked some of it.
	purged    atomic.Pointer[wire.MysqlGTIDSet]
	idleBeats int
}

// thisProcess keeps a database and its restored copy from displacing each other.
var thisProcess = rand.Text()

func (s *session) stream(ctx context.Context) (err error) {
	from := s.tables[0].Start.(gtids)
	for _, t := range s.tables {
		if from, err = s.control.common(ctx, from, t.Start.(gtids)); err != nil {
			return err
		}
	}
	log, err := dial(ctx, s.def)
	if err != nil {
		return err
	}
	defer log.close()
	// The server ends an earlier connection with the same id, which is one of ours that it has not noticed to be dead.
	id := uint32(xxh3.HashString(s.def.Database+thisProcess+Connector{}.Upstream(s.def))) | 1<<31
	if err := log.requestLog(ctx, id, from); err != nil {
		return err
	}
	// The first event is made up, and only shows that the request was accepted.
	if _, err := log.receiveEvent(); err != nil {
		return err
	}
	s.group.Connected()
	return s.group.Follow(ctx, &stream{decoder: newDecoder(s.group, s.tables, from, s.server.foldsCase()), log: log, control: s.control}, from)
}

// requestLog asks for every transaction that is not in a set. The library's own reader would reconnect behind our back.
func (c *conn) requestLog(ctx context.Context, serverID uint32, from gtids) error {
	// The variables were renamed in MySQL 8.0.26.
	heartbeat := min(c.timeout/4, time.Second).Nanoseconds()
	_, err := c.query(ctx, fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %d, @source_heartbeat_period = %[1]d", heartbeat))
	if err != nil {
		return err
	}
	const header, flags, nameLength, firstEvent = 4, 0, 0, 4
	order, set := binary.LittleEndian, from.set.Encode()
	packet := order.AppendUint16(append(make([]byte, header), wire.COM_BINLOG_DUMP_GTID), flags)
	packet = order.AppendUint64(order.AppendUint32(order.AppendUint32(packet, serverID), nameLength), firstEvent)
	packet = append(order.AppendUint32(packet, uint32(len(set))), set...)
	c.ResetSequence()
	return c.within(ctx, c.timeout, func() error { return c.WritePacket(packet) })
}

func (c *conn) receiveEvent() ([]byte, error) {
	if err := c.socket.SetDeadline(time.Now().Add(c.timeout)); err != nil {
		return nil, explain(err)
	}
	switch packet, err := c.ReadPacket(); {
	case err != nil:
		return nil, explain(err)
	case len(packet) > 0 && packet[0] == wire.OK_HEADER:
		return packet[1:], nil
	case len(packet) > 0 && packet[0] == wire.ERR_HEADER:
		return nil, explain(c.HandleErrorPacket(packet))
	}
	return nil, explain(io.EOF)
}

func (st *stream) Receive() ([]byte, error) { return st.log.receiveEvent() }

func (st *stream) Interrupt() { st.log.close() }

// Committed has no one to tell: MySQL keeps its log by age alone.
func (st *stream) Committed() {}

func (st *stream) Head(ctx context.Context) (cdc.Position, error) {
	return st.control.gtids(ctx, executed)
}

// Check leaves the tables to the stream, which has their DDL. It looks for what would keep the stream from reaching its Head.
func (st *stream) Check(ctx context.Context) error {
	rows, err := st.control.query(ctx, "SELECT @@GLOBAL.gtid_mode, "+purged)
	if err != nil {
		return err
	}
	set, err := parseGTIDs(rows[0][1])
	if err != nil {
		return err
	}
	st.purged.Store(set.set)
	return server{variables: map[string]string{"gtid_mode": rows[0][0]}}.checkFollowable()
}

// Apply also notices transactions that count as executed and will never be sent, as after loading a dump.
// One heartbeat could be older than the purge of a log that is still on its way, so it takes a few in a row.
func (st *stream) Apply(ctx context.Context, event []byte) error {
	const typeOffset, enough = 4, 3
	purged := st.purged.Load()
	if len(event) <= typeOffset || replication.EventType(event[typeOffset]) != replication.HEARTBEAT_EVENT || purged == nil || st.reached.Covers(gtids{purged}) {
		st.idleBeats = 0
	} else if st.idleBeats++; st.idleBeats == enough {
		return st.tables[0].Gap("MySQL has transactions that are not in its binary log, as after loading a dump")
	}
	return st.decoder.Apply(ctx, event)
}
