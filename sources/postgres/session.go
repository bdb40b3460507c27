package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/internal/pgclient"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// session reads the tables of a group until a connection fails.
type session struct {
	group *cdc.Group
	// def is that of the source whose password works.
	def         sources.Definition
	tables      []*table
	slot        string
	publication publication
	// transient says that nothing is to outlive the session.
	transient bool
	system    string

	// reader takes snapshots and the stream.
	reader *conn
	// control is for all else. Once the stream has begun, mutex guards it and the tables' relation and columns.
	control *conn
	mutex   sync.Mutex
}

type table struct {
	*cdc.Table
	relation *relation
	// columns has the upstream's for each of the source's.
	columns []attribute
	// shape is nil for a table that needs a snapshot.
	shape atomic.Pointer[shape]
	// greatest has the places of the source's columns as of the table's position, beyond which they never will be.
	greatest []int
}

// notes are stored with a table's position.
type notes struct {
	shape
	Greatest []int `json:"places,omitempty"`
}

func read(ctx context.Context, g *cdc.Group) (err error) {
	s := &session{group: g, transient: g.Tables[0].Settings.Transient}
	if s.control, s.def, err = cdc.Dial(g, func(def sources.Definition) (*conn, error) { return dial(ctx, def, false) }); err != nil {
		return err
	}
	defer s.control.close()
	s.slot, s.publication = slotName(s.def), publicationOf(s.def)
	for _, member := range g.Tables {
		t := &table{Table: member}
		t.Notes, s.tables = func() any { return notes{*t.shape.Load(), t.greatest} }, append(s.tables, t)
	}
	if !g.Static {
		if s.transient {
			defer s.leaveNothing(ctx)
		}
		return s.follow(ctx)
	}
	if s.reader, err = dial(ctx, s.def, false); err != nil {
		return err
	}
	defer s.reader.close()
	if err := s.load(ctx, s.tables, s.control.ping, func(ctx context.Context) (cdc.Position, error) {
		_, err := s.reader.query(ctx, beginSnapshot)
		return nil, err
	}); err != nil {
		return err
	}
	return g.Finish()
}

func (s *session) follow(ctx context.Context) (err error) {
	if s.reader, err = dial(ctx, s.def, true); err != nil {
		return err
	}
	defer s.reader.close()
	if err := s.checkOriginalIsGone(ctx); err != nil {
		return err
	}
	holders, err := s.resume(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, t := range slices.Concat(s.group.Tables, s.group.Resting) {
		names = append(names, t.Definition.Options["table"])
	}
	// A table that stays published only costs traffic, so one that can no longer be removed does not stop the others.
	if err := s.publication.keepOnly(ctx, s.control, names); pgclient.Passes(err) {
		return err
	}
	if err := s.checkTables(ctx); err != nil {
		return err
	}
	if unloaded := slices.DeleteFunc(slices.Clone(s.tables), func(t *table) bool { return !t.NeedsSnapshot() }); len(unloaded) > 0 {
		if err := s.loadAligned(ctx, unloaded, len(holders) > 0); err != nil {
			return err
		}
	}
	return s.stream(ctx, holders)
}

// resume checks that the slot has every change after each stored position.
// It returns the tables, resting ones among them, whose changes the slot has to keep.
func (s *session) resume(ctx context.Context) (holders []*cdc.Table, _ error) {
	identified, err := s.reader.row(ctx, "IDENTIFY_SYSTEM")
	if err != nil {
		return nil, err
	}
	s.system = identified[0] + " " + identified[1]
	end, err := parseLSN(identified[2])
	if err != nil {
		return nil, err
	}
	confirmed, err := s.control.confirmed(ctx, s.slot)
	if err != nil {
		return nil, err
	}
	for i, t := range slices.Concat(s.group.Tables, s.group.Resting) {
		resumes := !t.Resting && !t.NeedsSnapshot()
		// A table that is to be reloaded keeps its place meanwhile, as a restart would forget the need.
		if t.Stored == "" || t.Settings.Resync && t.NeedsSnapshot() || s.transient && !resumes {
			continue
		}
		if s.transient {
			return nil, t.Reload(errors.New("without a data directory, the slot lasts only as long as its connection"))
		}
		stored := &notes{}
		position, err := parseLSN(t.Stored)
		if err := cmp.Or(err, t.ReadNotes(stored)); err != nil {
			return nil, err
		}
		if stored.System != s.system || position > end {
			err = t.Gap("the upstream is not the server that was read up to %s: it was replaced, restored or promoted", position)
		} else {
			err = s.checkSlot(t, position, confirmed)
		}
		if err != nil && resumes {
			return nil, err
		}
		if t.Start = position; err == nil {
			holders = append(holders, t)
		}
		if resumes {
			s.tables[i].shape.Store(&stored.shape)
			s.tables[i].greatest = stored.Greatest
		}
	}
	return holders, nil
}

func (s *session) checkSlot(t *cdc.Table, position, confirmed lsn) error {
	switch {
	case confirmed == 0:
		return t.Gap("the replication slot %s is gone, or PostgreSQL has removed the log that it kept", s.slot)
	case confirmed > position:
		return t.Gap("the replication slot %s is at %s, ahead of the source's position %s", s.slot, confirmed, position)
	}
	return nil
}

// inspect reads the catalog for a table, and returns its present shape.
func (s *session) inspect(ctx context.Context, t *table) (*shape, error) {
	r, err := s.control.inspect(ctx, t.Definition.Options["table"], s.publication.name)
	if err != nil {
		return nil, blame(t, err)
	}
	if _, lost := r.unidentified(); lost && !s.group.Static {
		if err := s.publication.remove(ctx, s.control, fmt.Sprint("prrelid = ", r.Parts[0].OID)); err != nil {
			return nil, blame(t, err)
		}
	}
	if t.columns, err = r.bind(t.Definition, s.group.Static); err != nil {
		return nil, t.Fail(err)
	}
	t.relation = r
	return r.shape(s.system, t.columns, t.Definition.Key), nil
}

// blame puts an error down to one table, unless it may pass.
func blame(t *table, err error) error {
	if pgclient.Passes(err) || cdc.Postpones(err) {
		return err
	}
	return t.Fail(err)
}

// checkTables has a table take a snapshot if its rows may have changed behind the stream's back.
func (s *session) checkTables(ctx context.Context) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, t := range s.tables {
		before := t.shape.Load()
		if before == nil {
			continue
		}
		now, err := s.inspect(ctx, t)
		if err != nil {
			return err
		}
		cause, err := before.drift(ctx, s.control, t.relation, now)
		if err != nil {
			return err
		}
		if cause != nil {
			return t.Reload(cause)
		}
		t.shape.Store(now)
	}
	return nil
}

// checkAfter is checkTables once a transaction shows in the catalog, which may be after the stream has it.
// Its commit may be waiting for this very connection, as a synchronous standby, so that is given up before long.
func (s *session) checkAfter(ctx context.Context, xid uint32) error {
	for deadline := time.Now().Add(time.Second); ; time.Sleep(time.Millisecond) {
		late := time.Now().After(deadline)
		running, err := s.isRunning(ctx, fmt.Sprint(xid))
		if err != nil {
			return err
		}
		if !running {
			return s.checkTables(ctx)
		}
		if late {
			return sources.Passing(sqlerr.New(sqlerr.LockNotAvailable, "the commit of upstream transaction %d waits for a synchronous standby", xid).
				WithHint("See that synchronous_standby_names there does not match Freshet, as * does."))
		}
	}
}

// loadAligned takes a snapshot at a known position: that of a new slot, or if the slot is in use, of a temporary one.
func (s *session) loadAligned(ctx context.Context, tables []*table, inUse bool) error {
	watch := s.watchBlockers(tables)
	for _, t := range tables {
		if _, err := s.inspect(ctx, t); err != nil {
			return err
		}
		if err := cdc.Attended(ctx, watch, func(ctx context.Context) error { return s.publication.add(ctx, s.reader, t.relation) }); err != nil {
			return blame(t, err)
		}
	}
	slot := s.slot
	if inUse {
		slot += "_snapshot"
	}
	if err := s.control.dropSlot(ctx, slot); err != nil && sqlerr.From(err).Code != sqlerr.UndefinedObject {
		return err
	}
	err := s.load(ctx, tables, watch, func(ctx context.Context) (cdc.Position, error) {
		return s.reader.createSlot(ctx, slot, inUse || s.transient)
	})
	if err == nil && inUse {
		_, err = s.reader.query(ctx, "DROP_REPLICATION_SLOT "+slot)
	}
	return err
}

// leaveNothing has a connection of its own, since the end of ctx may have broken the others.
func (s *session) leaveNothing(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_ = Connector{}.Release(ctx, s.def) // The slot is temporary, and a publication that is left keeps no log.
}
