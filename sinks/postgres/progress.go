package postgres

import (
	"fmt"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A sink's row of progress moves in the transaction of its rows, and only from the
// time that its writer last saw, so of two writers just one delivers an epoch. Each
// transaction first takes the sink's advisory lock. A new writer waits for that
// lock, and so learns the outcome of a commit whose answer was lost.

// The target is a regclass, which survives a dump and a restore, but tells a table from a later one of its name.
const progressColumns = "(id text PRIMARY KEY, sink text NOT NULL, target regclass NOT NULL, delivered_time bigint NOT NULL)"

// lockClass is the first key of Freshet's advisory locks.
const lockClass = 0x46727368

const startAfresh = "Run ALTER SINK … RESYNC, or create the sink again with if_exists."

func lockKey(name string) uint64 { return xxh3.HashString(name) >> 33 }

func lockStatement(name string) string {
	return fmt.Sprintf("SELECT pg_advisory_xact_lock(%d, %d)", lockClass, lockKey(name))
}

func (s *session) hasProgressTable() (bool, error) {
	return s.holds("SELECT WHERE to_regclass($1) IS NOT NULL", s.progress.String())
}

func (s *session) checkProgressTable() error {
	if s.progress == s.table {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%s is where the sink keeps its progress", s.table).WithHint("Choose another table or progress_table.")
	}
	exists, err := s.hasProgressTable()
	if err != nil {
		return err
	}
	if !exists {
		return s.checkCreatable(s.progress, "The sink keeps its progress there. Name another with progress_table, or have this run: CREATE TABLE "+
			s.progress.String()+" "+progressColumns+".")
	}
	allowed, err := s.holds("SELECT FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p HAVING bool_and(has_table_privilege($1, p))", s.progress.String())
	if err == nil && !allowed {
		return sqlerr.New(sqlerr.InsufficientPrivilege, "the sink cannot keep its progress in %s", s.progress).
			WithHint("Grant SELECT, INSERT, UPDATE and DELETE on it, or name another with progress_table.")
	}
	return err
}

// createProgressTable commits at once, since in a static run other sinks need the table before any of them commits.
func (s *session) createProgressTable() error {
	if exists, err := s.hasProgressTable(); exists || err != nil {
		return err
	}
	return s.run(lockStatement(s.progress.String()) + "; CREATE TABLE IF NOT EXISTS " + s.progress.String() + " " + progressColumns)
}

// awaitEarlierWriters ends one that is in the middle of a transaction and has fallen silent.
func (s *session) awaitEarlierWriters(id string) error {
	err := s.run(lockStatement(id))
	if err == nil || sqlerr.From(err).Code != sqlerr.LockNotAvailable {
		return err
	}
	err = s.run(fmt.Sprintf(`SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE locktype = 'advisory' AND granted AND (classid, objid, objsubid) = (%d, %d, 2) AND datname = current_database()
		AND wait_event = 'ClientRead' AND state_change < clock_timestamp() - interval '4s'; %s`, lockClass, lockKey(id), lockStatement(id)))
	if err != nil {
		return sqlerr.From(err).WithDetail("Another writer of this sink is in the middle of a transaction.")
	}
	return nil
}

// readProgress brings a stored state up to what the destination has.
func (s *session) readProgress(stored state) (state, error) {
	if err := s.awaitEarlierWriters(stored.ID); err != nil {
		return stored, err
	}
	return s.compareProgress(stored)
}

func (s *session) errRowGone() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the sink's row in %s is gone", s.progress).
		WithDetail("Another sink has taken over the table, or the row was removed.").WithHint(startAfresh)
}

// compareProgress is readProgress without waiting for other writers, or ending them.
func (s *session) compareProgress(stored state) (state, error) {
	rows, err := s.query("SELECT delivered_time, target = to_regclass($2) FROM "+s.progress.String()+" WHERE id = $1", stored.ID, s.table.String())
	if err != nil || len(rows) == 0 && !stored.Started {
		return stored, err
	}
	if len(rows) == 0 {
		return stored, s.errRowGone()
	}
	delivered, err := strconv.ParseInt(rows[0][0], 10, 64)
	switch {
	case rows[0][1] != "t":
		return stored, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the table %s that the sink wrote has been dropped or renamed", s.table).WithHint(startAfresh)
	case delivered < stored.Delivered:
		return stored, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s has lost changes: it had those up to the time %d, and now up to %d", s.table, stored.Delivered, delivered).
			WithDetail("PostgreSQL was restored from a backup, or a standby that was behind has taken over.").WithHint(startAfresh)
	}
	stored.Started, stored.Delivered = true, delivered
	return stored, err
}

// moveProgress fails if the row is not as the state says.
func (s *session) moveProgress(from state, epoch int64) error {
	moved, err := s.holds("UPDATE "+s.progress.String()+" SET delivered_time = $4 WHERE id = $1 AND target = to_regclass($2) AND delivered_time = $3 RETURNING 1",
		from.ID, s.table.String(), strconv.FormatInt(from.Delivered, 10), strconv.FormatInt(epoch, 10))
	if err == nil && !moved {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another writer has changed the sink's row in %s, or the table has been replaced", s.progress).WithHint(startAfresh)
	}
	return err
}

// startProgress inserts the row. Unless the sink appends, it fences all that wrote to the table before.
func (s *session) startProgress(first state) error {
	_, err := s.query("DELETE FROM "+s.progress.String()+" WHERE id <> $1 AND (id = $2 OR target = $3::regclass AND $4)",
		first.ID, first.Replaces, s.table.String(), strconv.FormatBool(s.ifExists != "append"))
	if err == nil {
		_, err = s.query("INSERT INTO "+s.progress.String()+" (id, sink, target, delivered_time) VALUES ($1, $2, $3, 0)", first.ID, s.Name, s.table.String())
	}
	return err
}

func (s *session) forget(last state) error {
	exists, err := s.hasProgressTable()
	if exists {
		_, err = s.query("DELETE FROM "+s.progress.String()+" WHERE id IN ($1, $2)", last.ID, last.Replaces)
	}
	return err
}
