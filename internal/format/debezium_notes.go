package format

import (
	"strconv"

	"github.com/zeebo/xxh3"
)

// Notes is what a message of Debezium's says beyond its rows.
type Notes struct {
	// Truncates says that all rows go.
	Truncates bool
	// Unchanged has the columns that are NULL in the new row, and are to keep their present values. It needs a key.
	Unchanged []int

	change event
}

// Notes returns those of the last message, which Append has taken under the envelope Debezium.
func (m *Messages) Notes() Notes { return *m.decoder.notes }

// Stamp tells where in an upstream's log an event comes from, by hashes. It is the same when
// the event is sent again. It is zero unless the event has a position of PostgreSQL or MySQL.
// Sources store these hashes, so what goes into them must not change.
type Stamp struct {
	Server, Position uint64
	// Event covers the other two, the table and the change. Equal rows of one statement can share it.
	Event xxh3.Uint128
	// Millis is when the change was made upstream.
	Millis int64
	// InSnapshot says that the row was read from the table, and OpensSnapshot that it is marked as the first.
	InSnapshot, OpensSnapshot bool
}

// Stamp returns that of the message that Notes describes.
func (m *Messages) Stamp() (s Stamp) {
	change := &m.decoder.notes.change
	if change.source == nil {
		return Stamp{}
	}
	source, problem := m.decoder.events.members(change.source)
	text := func(name string) string {
		if c := source.member(name); c != nil {
			return string(c.text)
		}
		return ""
	}
	snapshot := text("snapshot")
	s.InSnapshot, s.OpensSnapshot = string(change.op.text) == "r" || snapshot != "" && snapshot != "false", snapshot == "first"
	s.Millis, _ = strconv.ParseInt(text("ts_ms"), 10, 64)
	// Without its time, a position of a log that was reset could be taken for an earlier one.
	if problem != "" || text("lsn") == "" && text("file") == "" || s.Millis <= 0 && !s.InSnapshot {
		return Stamp{}
	}
	m.line = m.line[:0]
	hash := func(names ...string) uint64 {
		for _, name := range names {
			m.appendCell(source.member(name))
		}
		return xxh3.Hash(m.line)
	}
	// The member sequence is left out, since it depends on where the connector started.
	s.Server, s.Position = hash("name"), hash("lsn", "file", "pos", "row")
	if !s.InSnapshot {
		s.Position = hash("ts_ms", "txId", "server_id")
	}
	hash("db", "schema", "table")
	for _, c := range [...]*cell{change.op, change.before, change.after} {
		m.appendCell(c)
	}
	s.Event = xxh3.Hash128(m.line)
	return s
}

func (m *Messages) appendCell(c *cell) {
	if c != nil {
		m.line = append(m.line, c.raw...)
	}
	m.line = append(m.line, 0)
}
