package postgres

import (
	"context"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// lsn is a cdc.Position: it follows the transactions whose commit records start before it.
type lsn uint64

func (l lsn) Covers(other cdc.Position) bool       { return l >= other.(lsn) }
func (l lsn) Join(other cdc.Position) cdc.Position { return max(l, other.(lsn)) }
func (l lsn) String() string                       { return pglogrepl.LSN(l).String() }

func parseLSN(text string) (lsn, error) {
	parsed, err := pglogrepl.ParseLSN(text)
	return lsn(parsed), err
}

// confirmed returns the position from which a slot can send changes, or 0 if it is gone or unfinished, or its log is.
func (c *conn) confirmed(ctx context.Context, slot string) (lsn, error) {
	rows, err := c.query(ctx, "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = '"+slot+"' AND confirmed_flush_lsn IS NOT NULL AND wal_status <> 'lost'")
	if len(rows) == 0 {
		return 0, err
	}
	return parseLSN(rows[0][0])
}

// freeSlot ends the connection that holds a slot. The slot's name has this database's identity, so
// that is an earlier connection of ours, which the server may not have noticed to be dead.
func (c *conn) freeSlot(ctx context.Context, slot string) error {
	const pause = 10 * time.Millisecond
	for deadline := time.Now().Add(c.timeout); time.Now().Before(deadline); time.Sleep(pause) {
		holders, err := c.query(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '"+slot+"' AND active")
		if len(holders) == 0 {
			return err
		}
	}
	return sources.Passing(sqlerr.New(sqlerr.ObjectInUse, "another connection holds the replication slot %s", slot))
}

func (c *conn) dropSlot(ctx context.Context, slot string) error {
	err := c.freeSlot(ctx, slot)
	if err == nil {
		_, err = c.query(ctx, "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '"+slot+"'")
	}
	return err
}

// createSlot begins a transaction that sees exactly what precedes the new slot's position.
// It waits for the transactions that are running upstream.
func (c *conn) createSlot(ctx context.Context, slot string, temporary bool) (lsn, error) {
	if _, err := c.query(ctx, beginSnapshot); err != nil {
		return 0, err
	}
	if temporary {
		slot += " TEMPORARY"
	}
	created, err := only(c.await(ctx, "CREATE_REPLICATION_SLOT "+slot+" LOGICAL pgoutput USE_SNAPSHOT"))
	if err != nil {
		return 0, err
	}
	return parseLSN(created[1])
}
