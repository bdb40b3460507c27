package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	wire "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	dialect "github.com/freshet-db/freshet/sql/mysql"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// decoder applies the events of a binary log. A transaction is a GTID event and then
// either one statement of DDL, or BEGIN or XA START and the events up to its end.
type decoder struct {
	group     *cdc.Group
	tables    []*table
	foldsCase bool
	parser    *replication.BinlogParser

	// reached is edited in place, when a transaction begins.
	reached gtids
	// wanting has the tables to which the present transaction is new, and edited those that it has changed.
	wanting, edited []*table
	// open is set after BEGIN or XA START, and xid by the latter.
	open bool
	xid  string
}

func newDecoder(g *cdc.Group, tables []*table, from gtids, foldsCase bool) *decoder {
	d := &decoder{group: g, tables: tables, foldsCase: foldsCase, reached: from.clone(), parser: replication.NewBinlogParser()}
	d.parser.SetVerifyChecksum(true)
	d.parser.SetTimestampStringLocation(time.UTC)
	d.parser.SetRenderJSONAsMySQLText(true)
	d.parser.SetPayloadDecoderConcurrency(1)
	d.parser.SetRowsEventDecodeFunc(func(e *replication.RowsEvent, data []byte) error {
		start, err := e.DecodeHeader(data)
		if err != nil || !slices.ContainsFunc(d.wanting, func(t *table) bool { return d.concerns(e, t) }) {
			return err
		}
		return e.DecodeData(start, data)
	})
	return d
}

func (d *decoder) Apply(_ context.Context, data []byte) error {
	event, err := d.parser.Parse(data)
	if failure, ok := errors.AsType[*replication.EventError](err); ok {
		// The rest of its message is the event's bytes.
		reason, _, _ := strings.Cut(failure.Err, ", data ")
		err = errors.New(reason)
	}
	if err != nil {
		return sqlerr.New(sqlerr.DataCorrupted, "an event of MySQL's binary log cannot be read: %v", err).WithHint("RESYNC the sources to go on from a later position.")
	}
	return d.apply(event)
}

func (d *decoder) apply(event *replication.BinlogEvent) error {
	switch e := event.Event.(type) {
	case *replication.GTIDEvent:
		return d.begin(e)
	case *replication.GtidTaggedLogEvent:
		return d.begin(&e.GTIDEvent)
	case *replication.TransactionPayloadEvent:
		for _, inner := range e.Events {
			if err := d.apply(inner); err != nil {
				return err
			}
		}
	case *replication.RowsEvent:
		return d.rows(e)
	case *replication.XIDEvent:
		return d.end()
	case *replication.QueryEvent:
		return d.statement(string(e.Query), string(e.Schema))
	case *replication.ExecuteLoadQueryEvent:
		return reloadAny(d.wanting, "LOAD DATA was logged as a statement")
	case *replication.GenericEvent:
		switch event.Header.EventType {
		case replication.XA_PREPARE_LOG_EVENT:
			if onePhase := len(e.Data) > 0 && e.Data[0] != 0; onePhase {
				return d.decide(d.xid, true)
			}
			return d.end()
		case replication.INCIDENT_EVENT:
			if err := reloadAny(d.wanting, "MySQL says that changes are missing from its log"); err != nil {
				return err
			}
			return d.end()
		}
	}
	return nil
}

func reloadAny(tables []*table, cause string) error {
	if len(tables) == 0 {
		return nil
	}
	return tables[0].Reload(errors.New(cause))
}

func (d *decoder) begin(e *replication.GTIDEvent) error {
	if e.GNO == 0 || len(e.SID) != replication.SidLength {
		return d.tables[0].Gap("MySQL's log has a transaction without a GTID")
	}
	d.group.Begin()
	one := wire.NewMysqlGTIDSet()
	one.AddGTIDWithTag([replication.SidLength]byte(e.SID), e.Tag, e.GNO)
	d.reached.set.AddGTIDWithTag([replication.SidLength]byte(e.SID), e.Tag, e.GNO)
	d.wanting, d.edited, d.open, d.xid = d.wanting[:0], d.edited[:0], false, ""
	for _, t := range d.tables {
		if !t.Start.Covers(gtids{&one}) {
			d.wanting = append(d.wanting, t)
		}
	}
	return nil
}

func (d *decoder) end() error {
	d.wanting, d.open = d.wanting[:0], false
	return d.group.Reach(d.reached)
}

func (d *decoder) statement(sql, database string) error {
	if verb, xid, isXA := cutXA(sql); isXA {
		return d.xa(verb, xid)
	}
	switch {
	case sql == "BEGIN":
		d.open = true
		return nil
	case sql == "COMMIT":
		return d.end()
	case strings.HasPrefix(sql, "ROLLBACK"):
		// Rows that are undone get into the log if their transaction also wrote to a table that cannot undo.
		if err := reloadAny(d.edited, "a logged change was rolled back"); err != nil || sql != "ROLLBACK" {
			return err
		}
		return d.end()
	}
	for _, t := range d.wanting {
		followed := dialect.Followed{Database: t.name.database, Name: t.name.table, FoldsCase: d.foldsCase, Columns: namesOf(t.Columns), KeyIndex: t.KeyIndex}
		if err := t.undergo(followed.EffectOf(sql, database)); err != nil {
			return err
		}
	}
	// CREATE TABLE … SELECT is logged as DDL that opens a transaction for its rows.
	if d.open = d.open || strings.HasPrefix(sql, "CREATE TABLE") && strings.HasSuffix(sql, " START TRANSACTION"); d.open {
		return nil
	}
	return d.end()
}

func (t *table) undergo(effect dialect.Effect) error {
	switch {
	case effect.Unknown:
		return t.Reload(errors.New("a logged statement may have changed the table's rows or key"))
	case effect.Emptied:
		return t.Clear()
	case effect.Columns == nil:
		return nil
	}
	columns := make([]column, len(effect.Columns))
	for i, c := range effect.Columns {
		if columns[i] = (column{Name: c.Name}); c.Was >= 0 {
			columns[i] = t.Columns[c.Was]
		}
	}
	// A snapshot either finds the column's new values, or that it is gone.
	if err := t.setColumns(columns); err != nil {
		return t.Reload(err)
	}
	return nil
}
