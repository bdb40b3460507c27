package sources

import (
	"cmp"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/types"
)

// Editor turns what an upstream says has happened, row by row, into the exact
// changes of a source's rows. Edits that cancel out give none.
//
// It knows the committed rows and its own edits. So a Change gets one Flush and no
// other rows, and an editor is of no more use once its Change has failed or the
// source has had rows from elsewhere. Edits are held in memory until Flush.
type Editor struct {
	host    Host
	key     []int
	types   []types.Type
	cleared bool
	scratch []byte

	// With a key, edits has the latest state of each key that was touched, and keys their values.
	places map[string]int
	edits  []edit
	keys   []*batch.Batch

	// Without one, changes has the edits. Copies counts each row as edited, by its
	// hash, once a row is deleted, which sets counted.
	changes batch.Tally
	copies  spill.Table
	counted bool
	// added has the hashes of the rows put before that.
	added []xxh3.Uint128

	memory *spill.Account
	// bytes is about what the edits take, apart from changes and copies.
	bytes  int
	charge spill.Charge
}

// edit is a packed row, or nil for none.
type edit []byte

// ErrNoSuchRow is the error of deleting a row that a source without a key does not have.
var ErrNoSuchRow = errors.New("the row to remove is not there")

// NewEditor returns an editor whose batches have the definition's RowColumns. Their diffs are ignored.
func NewEditor(def Definition, host Host) *Editor {
	e := &Editor{host: host, key: def.Key, types: types.ColumnTypes(def.RowColumns()), places: map[string]int{}, memory: def.Memory}
	e.changes.Memory, e.copies.Memory = def.Memory, def.Memory
	return e
}

// Close lets go of the editor's memory before the run ends.
func (e *Editor) Close() { e.Clear() }

func (e *Editor) hold(bytes int) {
	e.bytes += bytes
	e.charge.Set(e.memory, e.bytes)
}

// Len returns about how many rows have been edited since the last Flush.
func (e *Editor) Len() int { return len(e.edits) + e.changes.Len() }

// Put inserts a row, in place of any with its key. No part of the key may be NULL.
func (e *Editor) Put(b *batch.Batch, row int) {
	if len(e.key) > 0 {
		packed := append(edit{}, e.pack(b, row)...)
		*e.editOf(b, row) = packed
		e.hold(len(packed))
		return
	}
	packed := e.pack(b, row)
	if e.changes.AddPacked(packed, 1); e.counted {
		e.copies.Add(xxh3.Hash128(packed), 1)
	} else {
		e.added = append(e.added, xxh3.Hash128(packed))
		e.hold(16)
	}
}

// Delete removes the row with a key, if there is one; the other columns do not
// matter. Without a key it removes one identical row, or returns ErrNoSuchRow.
func (e *Editor) Delete(b *batch.Batch, row int) error {
	if len(e.key) > 0 {
		*e.editOf(b, row) = nil
		return nil
	}
	if err := e.countCopies(); err != nil {
		return err
	}
	packed := e.pack(b, row)
	hash := xxh3.Hash128(packed)
	if e.copies.Get(hash)[0] == 0 {
		return cmp.Or(e.memory.Err(), ErrNoSuchRow)
	}
	e.copies.Add(hash, -1)
	e.changes.AddPacked(packed, -1)
	return nil
}

// Clear removes every row. Putting a fresh snapshot after it changes only the rows that differ.
func (e *Editor) Clear() {
	e.reset()
	e.copies.Reset()
	e.cleared, e.counted = true, false
}

// Current appends to dst the row that now has the key of a row of b, if there is one. The source must have a key.
func (e *Editor) Current(dst, b *batch.Batch, row int) (found bool, err error) {
	e.scratch = b.AppendKey(e.scratch[:0], e.key, row)
	if place, edited := e.places[string(e.scratch)]; edited || e.cleared {
		if found = edited && e.edits[place] != nil; found {
			dst.AppendPacked(e.edits[place], 1)
		}
		return found, nil
	}
	wanted := e.newKeys()
	e.appendKey(wanted, b, row)
	err = e.host.Stored(wanted, func(stored *batch.Batch) error {
		if stored.Len() > 0 {
			found = true
			dst.AppendRow(stored, 0, 1)
		}
		return nil
	})
	return found, err
}

// Flush adds the edits to a change, which is then to be committed.
func (e *Editor) Flush(c Change) (err error) {
	defer e.reset()
	if e.cleared {
		err = e.host.Stored(nil, e.retract)
	}
	for i := 0; i < len(e.keys) && err == nil; i++ {
		err = e.host.Stored(e.keys[i], e.retract)
	}
	if err != nil {
		return err
	}
	if err := e.changes.Each(e.types, c.Rows); err != nil || len(e.edits) == 0 {
		return err
	}
	inserted := batch.New(e.types)
	for _, packed := range e.edits {
		if inserted.Full() {
			if err := c.Rows(inserted); err != nil {
				return err
			}
			inserted.Reset()
		}
		if packed != nil {
			inserted.AppendPacked(packed, 1)
		}
	}
	return c.Rows(inserted)
}

// retract takes stored rows that go, unless an edit leaves one as it is.
func (e *Editor) retract(stored *batch.Batch) error {
	for row, copies := range stored.Diffs {
		e.scratch = stored.AppendKey(e.scratch[:0], e.key, row)
		place, edited := e.places[string(e.scratch)]
		if packed := e.pack(stored, row); edited && string(e.edits[place]) == string(packed) {
			e.edits[place] = nil
		} else {
			e.changes.AddPacked(packed, -copies)
		}
	}
	return nil
}

func (e *Editor) reset() {
	e.cleared, e.places, e.edits, e.keys, e.added = false, map[string]int{}, nil, nil, nil
	e.changes.Reset()
	e.hold(-e.bytes)
}

func (e *Editor) pack(b *batch.Batch, row int) []byte {
	e.scratch = batch.PackRow(e.scratch[:0], b.Columns, row)
	return e.scratch
}

func (e *Editor) editOf(b *batch.Batch, row int) *edit {
	e.scratch = b.AppendKey(e.scratch[:0], e.key, row)
	if place, edited := e.places[string(e.scratch)]; edited {
		return &e.edits[place]
	}
	e.places[string(e.scratch)], e.edits = len(e.edits), append(e.edits, nil)
	const overhead = 100
	if e.hold(overhead + len(e.scratch)); !e.cleared {
		if len(e.keys) == 0 || e.keys[len(e.keys)-1].Full() {
			e.keys = append(e.keys, e.newKeys())
		}
		e.appendKey(e.keys[len(e.keys)-1], b, row)
	}
	return &e.edits[len(e.edits)-1]
}

func (e *Editor) newKeys() *batch.Batch {
	keyTypes := make([]types.Type, len(e.key))
	for i, column := range e.key {
		keyTypes[i] = e.types[column]
	}
	return batch.New(keyTypes)
}

func (e *Editor) appendKey(keys, b *batch.Batch, row int) {
	for i, column := range e.key {
		keys.Columns[i].AppendFrom(&b.Columns[column], row)
	}
	keys.Diffs = append(keys.Diffs, 1)
}

// countCopies reads all the rows, once, since without a key none can be looked up.
func (e *Editor) countCopies() error {
	if e.counted {
		return nil
	}
	e.copies.Reset()
	if !e.cleared {
		err := e.host.Stored(nil, func(stored *batch.Batch) error {
			for row, count := range stored.Diffs {
				e.copies.Add(xxh3.Hash128(e.pack(stored, row)), count)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, hash := range e.added {
		e.copies.Add(hash, 1)
	}
	e.counted, e.added = true, nil
	return nil
}
