package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Without row_security, a policy is an error and not a filter, which the stream would not apply.
const beginSnapshot = "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ; SET LOCAL row_security = off; SET LOCAL lock_timeout = 0"

// load reads some tables in the transaction that begin starts on the reader.
func (s *session) load(ctx context.Context, tables []*table, begin func(context.Context) (cdc.Position, error)) error {
	shapes := make([]*shape, len(tables))
	for i, t := range tables {
		var err error
		if shapes[i], err = s.inspect(ctx, t); err != nil {
			return err
		}
	}
	var at cdc.Position
	err := cdc.Attended(ctx, s.watchBlockers(tables[0]), func(ctx context.Context) (err error) {
		at, err = begin(ctx)
		for i := 0; i < len(tables) && err == nil; i++ {
			_, err = s.reader.await(ctx, tables[i].relation.selection(tables[i].columns)+" LIMIT 0")
			err = blame(tables[i], err)
		}
		return err
	})
	if err != nil {
		return err
	}
	// The tables are now locked against changes of shape. One that was rewritten since the snapshot would look empty.
	for i, t := range tables {
		now, err := s.inspect(ctx, t)
		if err != nil {
			return err
		}
		if !now.equal(shapes[i]) {
			return t.Reload(errAltered)
		}
		t.shape.Store(now)
		t.greatest = t.relation.places(t.columns, true)
	}
	s.group.Connected()
	return cdc.Attended(ctx, s.control.ping, func(ctx context.Context) error {
		for _, t := range tables {
			if err := s.group.Load(t.Table, at, func(add func(cdc.Row) error) error { return s.readRows(ctx, t, add) }); err != nil {
				return err
			}
		}
		_, err := s.reader.query(ctx, "COMMIT")
		return err
	})
}

// patience is how long a snapshot may wait to begin before the sources are stalled.
const patience = 5 * time.Second

// blockerQuery names what a process waits for. A prepared transaction has no process, and shows as 0.
const blockerQuery = `SELECT CASE WHEN blocker <> 0 THEN 'the transaction of process ' || blocker ELSE coalesce((
		SELECT 'the prepared transaction ' || quote_literal(gid) FROM pg_prepared_xacts JOIN pg_locks ON transactionid = transaction WHERE pid = %d AND NOT granted
	), 'a prepared transaction') END FROM unnest(pg_blocking_pids(%[1]d)) blocker LIMIT 1`

// watchBlockers returns a ping for the start of a table's snapshot, which says what keeps that waiting.
func (s *session) watchBlockers(t *table) func(context.Context) error {
	began, query := time.Now(), fmt.Sprintf(blockerQuery, s.reader.PID())
	return func(ctx context.Context) error {
		if s.group.Static || time.Since(began) < patience {
			return s.control.ping(ctx)
		}
		blockers, err := s.control.query(ctx, query)
		if len(blockers) > 0 {
			s.group.Blocked(sqlerr.New(sqlerr.LockNotAvailable, "the snapshot for source %q waits for %s to end upstream", t.Definition.Name, blockers[0][0]).
				WithHint("Commit it or roll it back. See pg_stat_activity and pg_prepared_xacts there."))
		}
		return err
	}
}

var errAltered = errors.New("the table was altered as its snapshot began")

func (s *session) readRows(ctx context.Context, t *table, add func(cdc.Row) error) error {
	results, row := s.reader.Exec(ctx, t.relation.selection(t.columns)), make(cdc.Row, len(t.columns))
	for results.NextResult() {
		for rows := results.ResultReader(); rows.NextRow(); {
			for i, value := range rows.Values() {
				row[i] = cdc.Value{Text: value, Null: value == nil}
			}
			if err := add(row); err != nil {
				s.reader.Conn().Close()
				_ = results.Close() // It fails, as the rest of the rows are not wanted.
				return err
			}
		}
	}
	return blame(t, explain(results.Close()))
}
