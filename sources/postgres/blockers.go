package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// patience is how long a snapshot may wait to begin before sources are stalled.
const patience = 5 * time.Second

// blockerQuery names what a process waits for, and gives the transaction's id unless the
// wait is for a table. A prepared transaction has no process, and shows as 0.
const blockerQuery = `SELECT CASE WHEN blocker <> 0 THEN 'the transaction of process ' || blocker
		ELSE coalesce('the prepared transaction ' || quote_literal(gid), 'a prepared transaction') END, transactionid
	FROM pg_locks LEFT JOIN pg_prepared_xacts ON transaction = transactionid, unnest(pg_blocking_pids(pid)) blocker
	WHERE pid = %d AND NOT granted LIMIT 1`

// watchBlockers returns a ping for the start of some tables' snapshot. It says what
// keeps that waiting, and if the tables are all new, lets the others go on.
func (s *session) watchBlockers(tables []*table) func(context.Context) error {
	began, query := time.Now(), fmt.Sprintf(blockerQuery, s.reader.PID())
	var fresh []*cdc.Table
	for _, t := range tables {
		if t.Stored == "" {
			fresh = append(fresh, t.Table)
		}
	}
	othersCanGoOn := len(fresh) == len(tables) && len(tables) < len(s.tables)
	return func(ctx context.Context) error {
		if time.Since(began) < patience {
			return s.control.ping(ctx)
		}
		rows, err := s.control.query(ctx, query)
		if len(rows) == 0 {
			return err
		}
		blocker, xid := rows[0][0], rows[0][1]
		cause := sqlerr.New(sqlerr.LockNotAvailable, "the snapshot for source %q waits for %s to end upstream", tables[0].Definition.Name, blocker).
			WithHint("Commit it or roll it back. See pg_stat_activity and pg_prepared_xacts there.")
		if othersCanGoOn && xid != "" {
			return cdc.Postpone(fresh, cause, xid)
		}
		s.group.Blocked(cause)
		return nil
	}
}

var errUnblocked = errors.New("the transaction that a snapshot waited for has ended")

// checkAwaited ends the session once postponed tables may be able to take their snapshot.
func (s *session) checkAwaited(ctx context.Context) error {
	xid := s.group.Awaited()
	if xid == "" {
		return nil
	}
	if running, err := s.isRunning(ctx, xid); running || err != nil {
		return err
	}
	return errUnblocked
}

func (s *session) isRunning(ctx context.Context, xid string) (bool, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	locks, err := s.control.query(ctx, "SELECT FROM pg_locks WHERE transactionid = '"+xid+"' AND granted AND mode = 'ExclusiveLock'")
	return len(locks) > 0, err
}
