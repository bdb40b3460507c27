package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/freshet-db/freshet/sources/internal/cdc"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// decoder applies the messages of pgoutput, in version 1 of its protocol: whole transactions, in the order of their commits.
type decoder struct {
	group  *cdc.Group
	tables []*table
	// recheck brings the tables' shapes up to date with a transaction.
	recheck func(ctx context.Context, xid uint32) error

	reached lsn
	// commit is where the commit record of the present transaction starts, or 0 between transactions.
	commit lsn
	xid    uint32
	routes map[uint32]*route
}

// route leads from an upstream table or partition, as it was last described, to the sources that read it.
type route struct {
	targets []*target
	width   int
}

type target struct {
	*table
	// places has the place in a tuple of each of the source's columns, unless unreadable says why not.
	places     []int
	unreadable error
	// inIdentity says which of them an old tuple has.
	inIdentity []bool
	// identifies says that those are enough to find a row.
	identifies bool
	old, row   cdc.Row
}

var errMalformed = sqlerr.New(sqlerr.ProtocolViolation, "PostgreSQL sent a change that does not match its description of the table")

func (d *decoder) Apply(ctx context.Context, data []byte) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil || d.commit != 0 {
			return err
		}
		return d.reach(lsn(keepalive.ServerWALEnd))
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		err = d.reach(lsn(m.FinalLSN))
		d.commit, d.xid = lsn(m.FinalLSN), m.Xid
		d.group.Begin()
	case *pglogrepl.CommitMessage:
		d.commit = 0
		return d.reach(lsn(m.TransactionEndLSN))
	case *pglogrepl.RelationMessage:
		return d.describe(ctx, m)
	case *pglogrepl.InsertMessage:
		return d.edit(m.RelationID, nil, m.Tuple, func(t *target) error { return t.Insert(t.row) })
	case *pglogrepl.UpdateMessage:
		return d.edit(m.RelationID, cmp.Or(m.OldTuple, m.NewTuple), m.NewTuple, func(t *target) error { return t.Update(t.old, t.row) })
	case *pglogrepl.DeleteMessage:
		return d.edit(m.RelationID, m.OldTuple, nil, func(t *target) error { return t.Delete(t.old) })
	case *pglogrepl.TruncateMessage:
		return d.truncate(m.RelationIDs)
	}
	return err
}

func (d *decoder) reach(position lsn) error {
	d.reached = max(d.reached, position)
	return d.group.Reach(d.reached)
}

// wants reports whether the present transaction is new to a table.
func (d *decoder) wants(t *table) bool { return d.commit >= t.Start.(lsn) }

func (t *table) has(oid uint32) bool {
	_, found := t.shape.Load().Parts[oid]
	return found
}

func (d *decoder) describe(ctx context.Context, m *pglogrepl.RelationMessage) error {
	// It may be a new partition, even of a table that is another source's too.
	if slices.ContainsFunc(d.tables, func(t *table) bool { return t.shape.Load().isPartitioned() && !t.has(m.RelationID) }) {
		if err := d.recheck(ctx, d.xid); err != nil {
			return err
		}
	}
	names := make([]string, len(m.Columns))
	for i, column := range m.Columns {
		names[i] = column.Name
	}
	r := &route{width: len(names)}
	d.routes[m.RelationID] = r
	for _, t := range d.tables {
		if !t.has(m.RelationID) {
			continue
		}
		def := t.Definition
		to := &target{table: t, old: make(cdc.Row, len(def.Columns)), row: make(cdc.Row, len(def.Columns))}
		to.places, to.unreadable = cdc.Match(def, def.Options["table"], names)
		if to.unreadable == nil {
			if err := d.checkPlaces(ctx, to); err != nil {
				return err
			}
		}
		to.identifies = m.ReplicaIdentity == 'f' || len(def.Key) > 0 || t.Settings.Unstored
		for i, place := range to.places {
			to.inIdentity = append(to.inIdentity, m.Columns[place].Flags&1 != 0)
			to.identifies = to.identifies && (to.inIdentity[i] || !slices.Contains(def.Key, i))
		}
		r.targets = append(r.targets, to)
	}
	return nil
}

// edit calls apply for each source of a table, with its rows set from those of the tuples that are not nil.
func (d *decoder) edit(oid uint32, old, row *pglogrepl.TupleData, apply func(*target) error) error {
	r := d.routes[oid]
	if r == nil || old != nil && len(old.Columns) != r.width || row != nil && len(row.Columns) != r.width {
		return errMalformed
	}
	for _, t := range r.targets {
		switch {
		case !d.wants(t.table):
			continue
		case t.unreadable != nil:
			return t.Reload(t.unreadable)
		case old != nil && !t.identifies:
			return t.Reload(errors.New("the table's replica identity has changed"))
		}
		for i, place := range t.places {
			if t.old[i] = (cdc.Value{Absent: true}); old != nil && t.inIdentity[i] {
				t.old[i] = valueOf(old.Columns[place])
			}
			if row != nil {
				t.row[i] = valueOf(row.Columns[place])
			}
		}
		if err := apply(t); err != nil {
			return err
		}
	}
	return nil
}

func valueOf(column *pglogrepl.TupleDataColumn) cdc.Value {
	return cdc.Value{Text: column.Data, Null: column.DataType == pglogrepl.TupleDataTypeNull, Absent: column.DataType == pglogrepl.TupleDataTypeToast}
}

func (d *decoder) truncate(oids []uint32) error {
	for _, t := range d.tables {
		if !d.wants(t) || !slices.ContainsFunc(oids, t.has) {
			continue
		}
		// Rows do not remember their partitions. A part without a file is itself partitioned.
		s := t.shape.Load()
		for oid, file := range s.Parts {
			if file != 0 && !slices.Contains(oids, oid) && !slices.Contains(oids, s.Root) {
				return t.Reload(errors.New("a partition was truncated"))
			}
		}
		if err := t.Clear(); err != nil {
			return err
		}
	}
	return nil
}
