package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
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
	*draft
	index *catalog.Object
	// keysOf lends the keys of some rows of the table, until its next call.
	keysOf  func(rows *batch.Batch) (keys *batch.Batch, failedRow int, err error)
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

// by returns the draft by an index. Its key is needed only if it has expressions.
func (d *draft) by(index *catalog.Object, key []plan.Expr) *draftIndex {
	if d.indexes[index.ID] != nil {
		return d.indexes[index.ID]
	}
	in := &draftIndex{draft: d, index: index, byKey: map[string][]*draftRow{}, fetched: map[string]bool{}}
	in.keysOf = func(rows *batch.Batch) (*batch.Batch, int, error) { return columnsAt(rows, index.KeyColumns()), 0, nil }
	if index.KeyColumns() == nil {
		var keyTypes []types.Type
		for _, part := range key {
			keyTypes = append(keyTypes, part.ResultType())
		}
		in.keysOf = dataflow.Projector(key, keyTypes, d.env)
	}
	d.indexes[index.ID] = in
	return in
}

// encodeKey returns a row of keys as a map's key, which is empty if it has a NULL and so matches nothing.
func encodeKey(keys *batch.Batch, row int) string {
	var key []byte
	for i := range keys.Columns {
		if keys.Columns[i].IsNull(row) {
			return ""
		}
		key = types.AppendKey(key, &keys.Columns[i], row)
	}
	return string(key)
}

// fetch reads the stored rows under some keys, and returns the keys as under takes them.
func (in *draftIndex) fetch(keys *batch.Batch) ([]string, error) {
	encoded, unread := make([]string, keys.Len()), batch.New(keys.Types())
	for row := range encoded {
		if encoded[row] = encodeKey(keys, row); !in.fetched[encoded[row]] {
			in.fetched[encoded[row]] = true
			unread.AppendRow(keys, row, 1)
		}
	}
	return encoded, in.lookUp(in.reader, in.table, in.index, unread, inPlace(len(in.table.Columns)), func(stored *batch.Batch) error {
		for row, copies := range stored.Diffs {
			in.row(pack(stored, row)).stored = copies
		}
		return nil
	})
}

// under returns the rows that now have a key that has been fetched.
func (in *draftIndex) under(key string) (present []*draftRow) {
	for ; in.seen < len(in.rows); in.seen++ {
		r := in.rows[in.seen]
		in.scratch.Reset()
		in.scratch.AppendPacked([]byte(r.packed), 1)
		if keys, _, err := in.keysOf(in.scratch); err == nil {
			if own := encodeKey(keys, 0); own != "" {
				in.byKey[own] = append(in.byKey[own], r)
			}
		}
	}
	for _, r := range in.byKey[key] {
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
