package mysql

import (
	"cmp"
	"context"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sources/internal/cdc"
)

// session reads the tables of a group until a connection fails.
type session struct {
	group *cdc.Group
	// def is that of the source whose password works.
	def    sources.Definition
	tables []*table
	server server
	// control is for all but snapshots and the stream.
	control *conn
}

type table struct {
	*cdc.Table
	name tableName
	notes
	// readers are for new rows, and oldReaders for those that go.
	readers, oldReaders []*reader
}

// notes are stored with a table's position, and hold as of that position.
type notes struct {
	// Columns are all the table's, since the log may give values by place alone.
	Columns []column `json:"columns"`
	// KeyIndex names the index that keeps the source's key unique.
	KeyIndex string `json:"key_index,omitempty"`
	// Locked says that the snapshot began under a lock, so that no XA transaction prepared before it touches the table.
	Locked bool `json:"locked,omitempty"`
	// Prepared has the edits of the XA transactions that await their outcome.
	Prepared map[string][]edit `json:"prepared,omitempty"`
}

func read(ctx context.Context, g *cdc.Group) (err error) {
	s := &session{group: g}
	if s.control, s.def, err = cdc.Dial(g, func(def sources.Definition) (*conn, error) { return dial(ctx, def) }); err != nil {
		return err
	}
	defer s.control.close()
	if s.server, err = s.control.server(ctx); err != nil {
		return err
	}
	if err := s.server.checkFollowable(); err != nil && !g.Static {
		return err
	}
	var unloaded []*table
	for _, member := range g.Tables {
		t := &table{Table: member}
		t.Notes, s.tables = func() any { return t.notes }, append(s.tables, t)
		if t.name, err = parseName(t.Definition.Options["table"], ""); err != nil {
			return t.Fail(err)
		}
		if t.NeedsSnapshot() {
			unloaded = append(unloaded, t)
		} else if err := s.resume(t); err != nil {
			return t.Fail(err)
		}
	}
	if len(unloaded) > 0 {
		if err := s.load(ctx, unloaded); err != nil {
			return err
		}
	}
	if g.Static {
		return g.Finish()
	}
	return s.stream(ctx)
}

// resume checks that the log has every change after a table's stored position.
func (s *session) resume(t *table) error {
	position, err := parseGTIDs(t.Stored)
	switch err := cmp.Or(err, t.ReadNotes(&t.notes)); {
	case err != nil:
		return err
	case !s.server.executed.Covers(position):
		return t.Gap("the upstream lacks transactions that the source has read: it was replaced or restored, or is a replica that is behind")
	case !position.Covers(s.server.purged):
		return t.Gap("MySQL has purged binary logs that the source has not read")
	}
	t.Start = position
	return t.setColumns(t.Columns)
}

func (t *table) setColumns(columns []column) (err error) {
	t.Columns = columns
	if t.readers, err = newReaders(t.Definition, columns); err == nil {
		t.oldReaders, err = newReaders(t.Definition, columns)
	}
	return err
}

// blame puts an error down to one table, unless it may pass.
func (t *table) blame(err error) error {
	if err == nil || passes(err) {
		return err
	}
	return t.Fail(err)
}
