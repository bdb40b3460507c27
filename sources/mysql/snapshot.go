package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// load reads some tables in one transaction.
func (s *session) load(ctx context.Context, tables []*table) error {
	c, err := dial(ctx, s.def)
	if err != nil {
		return err
	}
	defer c.close()
	// Strings come as they are stored, which is how the log has them.
	if _, err := c.query(ctx, "SET character_set_results = NULL, lock_wait_timeout = 1"); err != nil {
		return err
	}
	if err := s.describe(ctx, tables); err != nil {
		return err
	}
	var at cdc.Position
	if s.group.Static {
		err = beginSnapshot(ctx, c, tables)
	} else {
		at, err = s.beginAligned(ctx, c, tables)
	}
	if err != nil {
		return err
	}
	// Only now do the snapshot's locks keep the columns from changing.
	if err := s.describe(ctx, tables); err != nil {
		return err
	}
	s.group.Connected()
	return cdc.Attended(ctx, s.control.ping, func(ctx context.Context) error {
		for _, t := range tables {
			if err := s.group.Load(t.Table, at, func(add func(cdc.Row) error) error { return t.readRows(ctx, c, add) }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) describe(ctx context.Context, tables []*table) error {
	for _, t := range tables {
		r, err := s.control.inspect(ctx, t.name)
		if err == nil {
			_, err = r.bind(t.Definition, s.server, s.group.Static)
		}
		if err == nil {
			t.KeyIndex, err = r.keyIndex(t.Definition), t.setColumns(r.columns)
		}
		if err != nil {
			return t.blame(err)
		}
	}
	return nil
}

func beginSnapshot(ctx context.Context, c *conn, tables []*table) error {
	_, err := c.query(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	for i := 0; i < len(tables) && err == nil; i++ {
		_, err = c.query(ctx, "SELECT 1 FROM "+tables[i].name.String()+" LIMIT 0")
		err = tables[i].blame(err)
	}
	return err
}

// beginAligned begins a snapshot, and returns a position as of which it has the tables.
// MySQL does not tell that, so either nothing commits as it begins, or nothing may write to them.
func (s *session) beginAligned(ctx context.Context, c *conn, tables []*table) (at gtids, err error) {
	const quietTries, rounds = 20, 5
	mustLock := slices.ContainsFunc(tables, func(t *table) bool { return errors.Is(t.ReloadCause(), errUnknownXA) })
	for range rounds {
		for try := 0; try < quietTries && !mustLock; try++ {
			if at, quiet, err := beginQuietly(ctx, c, tables); quiet || err != nil {
				return at, err
			}
		}
		if at, err = s.beginLocked(ctx, c, tables); err == nil || ctx.Err() != nil {
			return at, err
		}
		if code := sqlerr.From(err).Code; code != sqlerr.LockNotAvailable && code != sqlerr.InsufficientPrivilege {
			return at, err
		}
		time.Sleep(2 * lockPatience)
	}
	if sqlerr.From(err).Code == sqlerr.InsufficientPrivilege {
		return at, tables[0].Fail(sqlerr.From(err).WithHint("On a server that is never quiet, or that has XA transactions, a snapshot needs a brief lock: GRANT LOCK TABLES on the database TO the user, and RESUME the source."))
	}
	return at, err
}

// beginQuietly reports whether no transaction committed as the snapshot began. One owns its GTID from before
// its rows show until it counts as executed, so a commit shows in one of the two variables, read in this order.
func beginQuietly(ctx context.Context, c *conn, tables []*table) (at gtids, quiet bool, err error) {
	if at, err = c.gtids(ctx, executed); err != nil {
		return at, false, err
	}
	if err := beginSnapshot(ctx, c, tables); err != nil {
		return at, false, err
	}
	if owned, err := c.value(ctx, "@@GLOBAL.gtid_owned"); err != nil || owned != "" {
		return at, false, err
	}
	after, err := c.gtids(ctx, executed)
	return at, err == nil && at.Covers(after), err
}

// lockPatience is how long a lock is waited for. Writers queue behind it meanwhile.
const lockPatience = 200 * time.Millisecond

// beginLocked keeps writers from the tables for the few statements that it takes to begin.
func (s *session) beginLocked(ctx context.Context, c *conn, tables []*table) (at gtids, err error) {
	locker, err := dial(ctx, s.def)
	if err != nil {
		return at, err
	}
	defer locker.close()
	if _, err := c.query(ctx, "ROLLBACK"); err != nil {
		return at, err
	}
	// Should this process stop with the lock held, the server ends the connection.
	if _, err := locker.query(ctx, "SET lock_wait_timeout = 1, wait_timeout = 5"); err != nil {
		return at, err
	}
	var locks []string
	for _, t := range tables {
		locks = append(locks, t.name.String()+" READ")
	}
	slices.Sort(locks)
	killed := make(chan struct{})
	killer := time.AfterFunc(lockPatience, func() {
		defer close(killed)
		_, _ = s.control.query(ctx, fmt.Sprint("KILL QUERY ", locker.GetConnectionID())) // Failing that, the wait ends after a second.
	})
	_, err = locker.query(ctx, "LOCK TABLES "+strings.Join(slices.Compact(locks), ", "))
	if !killer.Stop() {
		<-killed
		err = sources.Passing(sqlerr.New(sqlerr.LockNotAvailable, "a snapshot cannot begin while a long transaction writes to its tables and others commit"))
	}
	if err != nil {
		return at, err
	}
	if err := beginSnapshot(ctx, c, tables); err != nil {
		return at, err
	}
	// That the locker answers shows that it still has the lock.
	at, err = locker.gtids(ctx, executed)
	for _, t := range tables {
		t.Locked = err == nil
	}
	return at, err
}

func (t *table) readRows(ctx context.Context, c *conn, add func(cdc.Row) error) error {
	row := make(cdc.Row, len(t.readers))
	var refusal error
	err := c.within(ctx, 0, func() error {
		return c.ExecuteSelectStreaming(selection(t.name, t.readers), &wire.Result{}, func(values []wire.FieldValue) error {
			for i := range values {
				if row[i] = (cdc.Value{Null: true}); values[i].Type != wire.FieldValueTypeNull {
					row[i] = t.readers[i].fromSnapshot(values[i].AsString())
				}
			}
			refusal = add(row)
			return refusal
		}, nil)
	})
	return cmp.Or(refusal, t.blame(err))
}
