package engine

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/types"
)

// draft is a table as a statement has left it so far, for one that must read its
// own changes: an upsert, or one that sets off foreign keys' actions. It holds the
// rows that the statement has changed or looked up, in memory.
type draft struct {
	*writer
	table   *catalog.Object
	rows    []*draftRow
	byRow   map[string]*draftRow
	indexes map[catalog.ID]*draftIndex
	scratch *batch.Batch
}

type draftRow struct {
	packed string
	// stored is the copies in the table, once they have been looked up, and diff the change in them.
	stored, diff int64
	// written says that the statement has inserted the row, even if in place of itself.
	written bool
}

func (r *draftRow) copies() int64 { return r.stored + r.diff }

// draftIndex has a draft's rows, as far as it has seen them, by the key of an index.
type draftIndex struct {
	byKey   map[string][]*draftRow
	seen    int
	fetched map[string]bool
}

func (w *writer) draftOf(table *catalog.Object) *draft {
	for _, d := range w.drafts {
		if d.table.ID == table.ID {
			return d
		}
	}
	d := &draft{writer: w, table: table, byRow: map[string]*draftRow{}, indexes: map[catalog.ID]*draftIndex{}}
	d.scratch, w.drafts = d.newBatch(), append(w.drafts, d)
	return d
}

func (d *draft) newBatch() *batch.Batch { return batch.New(types.ColumnTypes(d.table.Columns)) }

func (d *draft) row(packed string) *draftRow {
	if d.byRow[packed] == nil {
		d.byRow[packed] = &draftRow{packed: packed}
		d.rows = append(d.rows, d.byRow[packed])
	}
	return d.byRow[packed]
}

func (d *draft) add(b *batch.Batch) {
	for row, diff := range b.Diffs {
		r := d.row(pack(b, row))
		r.diff, r.written = r.diff+diff, r.written || diff > 0
	}
}

// fetch reads the stored rows under the keys that the rows of b have in some columns.
func (d *draft) fetch(index *catalog.Object, b *batch.Batch, columns []int) error {
	if d.indexes[index.ID] == nil {
		d.indexes[index.ID] = &draftIndex{byKey: map[string][]*draftRow{}, fetched: map[string]bool{}}
	}
	fetched, given := d.indexes[index.ID].fetched, columnsAt(b, columns)
	keys := batch.New(given.Types())
	for row := range b.Diffs {
		if key := string(b.AppendKey(nil, columns, row)); !fetched[key] {
			fetched[key] = true
			keys.AppendRow(given, row, 1)
		}
	}
	return d.lookUp(d.reader, d.table, index, keys, inPlace(len(d.table.Columns)), func(stored *batch.Batch) error {
		for row, copies := range stored.Diffs {
			d.row(pack(stored, row)).stored = copies
		}
		return nil
	})
}

// under returns the rows that now have a key that has been fetched: that of a row of b, in some columns.
func (d *draft) under(index *catalog.Object, b *batch.Batch, columns []int, row int) (present []*draftRow) {
	if hasNull(b, columns, row) {
		return nil
	}
	in := d.indexes[index.ID]
	for ; in.seen < len(d.rows); in.seen++ {
		d.scratch.Reset()
		d.scratch.AppendPacked([]byte(d.rows[in.seen].packed), 1)
		key := string(d.scratch.AppendKey(nil, index.KeyColumns(), 0))
		in.byKey[key] = append(in.byKey[key], d.rows[in.seen])
	}
	for _, r := range in.byKey[string(b.AppendKey(nil, columns, row))] {
		if r.copies() > 0 {
			present = append(present, r)
		}
	}
	return present
}

// changeSet adds the net change to the result, with retractions first.
func (d *draft) changeSet() error {
	set, b := d.newSet(d.table), d.newBatch()
	for _, retractions := range [2]bool{true, false} {
		for _, r := range d.rows {
			if r.diff == 0 || r.diff < 0 != retractions {
				continue
			}
			if b.AppendPacked([]byte(r.packed), r.diff); b.Full() {
				if err := set.add(b); err != nil {
					return err
				}
				b.Reset()
			}
		}
	}
	return set.add(b)
}
