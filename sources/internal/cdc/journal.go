package cdc

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/types"
)

// journal holds the edits of one change, which a transaction of any size must fit. Rows go to a
// log, and a table has one entry for each. As only the net edit of a row reaches the
// sources.Editor, that can be flushed as often as its memory asks.
type journal struct {
	def    sources.Definition
	host   sources.Host
	editor *sources.Editor

	rows spill.Log
	// entries are by the hash of a key, or without a key of a whole row.
	entries spill.Table
	cleared bool
	scratch []byte
	// row is for unpacking one.
	row *batch.Batch
}

type entry struct {
	offset int64
	// copies is 1 or -1 as a key has a row or has none. Without a key it is how many were added.
	copies int64
}

func (j *journal) entry(id xxh3.Uint128) (e entry, known bool) {
	v := j.entries.Get(id)
	return entry{v[0] - 1, v[1]}, v[0] != 0
}

func (j *journal) setEntry(id xxh3.Uint128, e entry) {
	j.entries.Set(id, spill.Value{e.offset + 1, e.copies})
}

// editorBytes is about the most that the editor is given between flushes.
const editorBytes = 8 << 20

func newJournal(def sources.Definition, host sources.Host) *journal {
	j := &journal{def: def, host: host, editor: sources.NewEditor(def, host), row: batch.New(types.ColumnTypes(def.Columns))}
	j.rows.Memory, j.entries.Memory = def.Memory, def.Memory
	return j
}

func (j *journal) keyed() bool { return len(j.def.Key) > 0 }

func (j *journal) identify(b *batch.Batch, row int) xxh3.Uint128 {
	if j.keyed() {
		j.scratch = b.AppendKey(j.scratch[:0], j.def.Key, row)
	} else {
		j.scratch = batch.PackRow(j.scratch[:0], b.Columns, row)
	}
	return xxh3.Hash128(j.scratch)
}

// add puts the one row of b, with diff 1, or deletes it, with -1.
func (j *journal) add(b *batch.Batch, diff int64) error {
	id := j.identify(b, 0)
	e, known := j.entry(id)
	if j.keyed() {
		e.copies, j.scratch = 0, batch.PackRow(j.scratch[:0], b.Columns, 0)
	}
	if e.copies += diff; j.keyed() || !known {
		e.offset = j.rows.Add(j.scratch)
	}
	j.setEntry(id, e)
	return j.def.Memory.Err()
}

func (j *journal) clear() {
	j.reset()
	j.cleared = true
}

func (j *journal) reset() {
	j.rows.Reset()
	j.entries.Reset()
	j.cleared = false
}

// current lends the row that has the key of the one row of b, or returns sources.ErrNoSuchRow.
func (j *journal) current(b *batch.Batch) (*batch.Batch, error) {
	j.row.Reset()
	switch e, edited := j.entry(j.identify(b, 0)); {
	case e.copies > 0:
		packed, err := j.rows.At(e.offset)
		if err == nil {
			j.row.AppendPacked(packed, 1)
		}
		return j.row, err
	case !edited && !j.cleared:
		if found, err := j.editor.Current(j.row, b, 0); found || err != nil {
			return j.row, err
		}
	}
	return nil, cmp.Or(j.def.Memory.Err(), sources.ErrNoSuchRow)
}

func (j *journal) flush(change sources.Change) error {
	if j.entries.Len() == 0 && !j.cleared {
		return nil
	}
	defer j.reset()
	if j.cleared {
		if err := j.retractUnmentioned(change); err != nil {
			return err
		}
		defer func() {
			j.editor.Close()
			j.editor = sources.NewEditor(j.def, j.host)
		}()
	}
	// Without a key, the editor counts the stored rows at its first deletion, which must precede any flush.
	if !j.keyed() {
		if err := j.replay(change, func(copies int64) int64 { return min(copies, 0) }); err != nil {
			return err
		}
		return j.replay(change, func(copies int64) int64 { return max(copies, 0) })
	}
	return j.replay(change, func(copies int64) int64 { return copies })
}

// replay gives the editor the part of each net edit that share picks.
func (j *journal) replay(change sources.Change, share func(copies int64) int64) error {
	const overhead = 100
	given := 0
	err := j.rows.Each(func(offset int64, packed []byte) error {
		j.row.Reset()
		j.row.AppendPacked(packed, 1)
		e, _ := j.entry(j.identify(j.row, 0))
		copies := share(e.copies)
		if e.offset != offset || copies == 0 {
			return nil
		}
		for range copies {
			j.editor.Put(j.row, 0)
		}
		for range -copies {
			if err := j.editor.Delete(j.row, 0); err != nil {
				return err
			}
		}
		if given += len(packed) + overhead; given < j.def.Memory.Buffer(editorBytes) {
			return nil
		}
		given = 0
		return j.editor.Flush(change)
	})
	if err != nil {
		return err
	}
	return j.editor.Flush(change)
}

// retractUnmentioned makes the entries of a cleared table into edits of its stored rows.
func (j *journal) retractUnmentioned(change sources.Change) error {
	gone := batch.New(j.row.Types())
	return j.host.Stored(nil, func(stored *batch.Batch) error {
		gone.Reset()
		for row, copies := range stored.Diffs {
			id := j.identify(stored, row)
			if e, mentioned := j.entry(id); !mentioned {
				gone.AppendRow(stored, row, -copies)
			} else if !j.keyed() {
				j.setEntry(id, entry{e.offset, e.copies - copies})
			}
		}
		return change.Rows(gone)
	})
}
