package mysql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshet-db/freshet/sources/internal/cdc"
)

// edit inserts a row, deletes one, or with both updates one. It is stored while its XA transaction is prepared.
type edit struct {
	Old cdc.Row `json:"old,omitempty"`
	New cdc.Row `json:"new,omitempty"`
}

func (t *table) apply(e edit) error {
	switch {
	case e.Old == nil:
		return t.Insert(e.New)
	case e.New == nil:
		return t.Delete(e.Old)
	}
	return t.Update(e.Old, e.New)
}

func (d *decoder) concerns(e *replication.RowsEvent, t *table) bool {
	if d.foldsCase {
		return strings.EqualFold(string(e.Table.Table), t.name.table) && strings.EqualFold(string(e.Table.Schema), t.name.database)
	}
	return string(e.Table.Table) == t.name.table && string(e.Table.Schema) == t.name.database
}

func (d *decoder) rows(e *replication.RowsEvent) error {
	for _, t := range d.wanting {
		if !d.concerns(e, t) {
			continue
		}
		if !slices.Contains(d.edited, t) {
			d.edited = append(d.edited, t)
		}
		if err := t.checkColumns(e.Table); err != nil {
			return err
		}
		for i := 0; i < len(e.Rows); i++ {
			var change edit
			var oldErr, newErr error
			if e.Type() != replication.EnumRowsEventTypeInsert {
				change.Old, oldErr = spell(t.oldReaders, e, i)
			}
			if e.Type() != replication.EnumRowsEventTypeDelete {
				if change.Old != nil {
					i++
				}
				change.New, newErr = spell(t.readers, e, i)
			}
			if err := cmp.Or(oldErr, newErr); err != nil {
				return t.Reload(err)
			}
			if d.xid != "" {
				t.Prepared[d.xid] = append(t.Prepared[d.xid], edit{change.Old.Clone(), change.New.Clone()})
			} else if err := t.apply(change); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkColumns compares the columns as DDL has left them with what the log says of them.
func (t *table) checkColumns(logged *replication.TableMapEvent) error {
	if int(logged.ColumnCount) != len(t.Columns) {
		return t.Gap("the log has %d columns for %s in place of %d: it was altered without logging, or the user may not see them all", logged.ColumnCount, t.name, len(t.Columns))
	}
	for _, r := range slices.Concat(t.readers, t.oldReaders) {
		if len(logged.ColumnName) == len(t.Columns) && !strings.EqualFold(string(logged.ColumnName[r.place]), r.Name) {
			return t.Gap("the log has the column %q of %s in place of %q: it was altered without logging", logged.ColumnName[r.place], t.name, r.Name)
		}
		if !r.doubtful {
			continue
		}
		labels := logged.EnumStrValueMap()
		if r.isSet {
			labels = logged.SetStrValueMap()
		}
		if labels[r.place] == nil {
			return t.Fail(r.errDoubtful())
		}
		r.labels, r.doubtful = labels[r.place], false
	}
	return nil
}

// errPartial comes of a session's own binlog_row_image or binlog_row_value_options.
var errPartial = errors.New("a change was logged with only part of its row")

func spell(readers []*reader, e *replication.RowsEvent, image int) (cdc.Row, error) {
	row := make(cdc.Row, len(readers))
	for i, r := range readers {
		var whole bool
		if row[i], whole = r.fromLog(e.Rows[image][r.place]); !whole || slices.Contains(e.SkippedColumns[image], r.place) {
			return row, errPartial
		}
	}
	return row, nil
}
