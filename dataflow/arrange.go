package dataflow

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// arrange keeps a collection as key → packed rows with counts. A change costs
// one probe, and the logarithm of its key's rows once they outgrow a page. Its
// consolidated changes go to the joins that read it and to its consumers.
type arrange struct {
	*site
	handle   *arrangement.Handle
	out      *batch.Batch
	key, row []byte
	entries  []arrangement.Entry
}

// layout says how an arrange node stores its input.
type layout struct {
	// key lists input columns. The input's first len(node.types) columns are
	// stored, so a key can be computed without being kept.
	key []int
	// spread keys each row by a hash of the whole of it, for lack of a key.
	spread bool
	// unique makes a second row under one key without NULL an error of the step.
	unique bool
	// columns and keyColumns name the stored and key columns in the relation, for
	// arrangements that views can share. They are nil for others.
	columns, keyColumns []int
}

// DuplicateKeyError fails a step that would give two rows one unique key.
type DuplicateKeyError struct {
	// Owner is the input or the index whose key it is.
	Owner plan.ID
	// Rows has the rows that share the key, as far as the step changed them.
	Rows *batch.Batch
}

func (*DuplicateKeyError) Error() string { return "duplicate key" }

func newArrange(s *site) operator {
	return &arrange{site: s, handle: s.open(s.node, 0), out: batch.New(s.types)}
}

func (a *arrange) push(_ int, b *batch.Batch) error {
	stored := b.Columns[:len(a.types)]
	for row, diff := range b.Diffs {
		if a.layout.spread {
			a.row = batch.PackRow(a.row[:0], stored, row)
			a.key = binary.LittleEndian.AppendUint64(a.key[:0], xxh3.Hash(a.row))
			key := arrangement.KeyOf(a.key)
			a.outbox(key).Add(key, a.row, diff)
			continue
		}
		a.key = b.AppendKey(a.key[:0], a.layout.key, row)
		key := arrangement.KeyOf(a.key)
		changes := a.outbox(key)
		changes.End(batch.PackRow(changes.Begin(key), stored, row), diff)
	}
	return nil
}

func (a *arrange) flush() error {
	changes := a.collect()
	if changes.Len() == 0 {
		return nil
	}
	err := eachRun(changes, a.handle, arrangement.Now, &a.entries, func(run *arrangement.Run, e *arrangement.Entry) error {
		run.WasEmpty = len(e.Value) == 0
		group, err := a.handle.Merge(e, changes, int(run.First), int(run.End))
		run.IsEmpty = len(group) == 0
		if err == nil && a.layout.unique && arrangement.Count(group) > 1 && !a.hasNull(e.Bytes) {
			return a.duplicateKey(changes, run)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.passOn(changes, a.out)
}

// passOn gives the changes that an arrangement has taken to its readers, and through an empty batch to its consumers.
func (s *site) passOn(changes *arrangement.Changes, out *batch.Batch) error {
	for _, reader := range s.readers {
		s.wake(reader, changes.Len())
	}
	if !s.hasConsumers() {
		s.rowsOut += int64(changes.Len())
		return nil
	}
	for i := range changes.Len() {
		out.AppendPacked(changes.At(i))
		if err := s.emitIfFull(out); err != nil {
			return err
		}
	}
	return s.emitAndReset(out)
}

func (a *arrange) reset() { a.out.Reset() }

func (a *arrange) hasNull(key []byte) bool {
	for _, column := range a.layout.key {
		length, null := types.SplitKey(key, a.inputs[0].types[column].Kind)
		if null {
			return true
		}
		key = key[length:]
	}
	return false
}

func (a *arrange) duplicateKey(changes *arrangement.Changes, run *arrangement.Run) error {
	rows := batch.New(a.types)
	for i := run.First; i < run.End && !rows.Full(); i++ {
		if row, diff := changes.At(int(i)); diff > 0 {
			rows.AppendPacked(row, diff)
		}
	}
	return &DuplicateKeyError{Owner: a.owner, Rows: rows}
}

// unpacker turns the packed rows of an arrangement into vectors, for only the
// columns that are wanted.
type unpacker struct {
	rows *batch.Batch
	// targets has, for each stored column up to the last one wanted, its vector or nil.
	targets []*types.Vector
}

func newUnpacker(stored []types.Type, wanted []int) unpacker {
	// A vector for every stored column keeps positions simple; the unwanted stay empty.
	u := unpacker{rows: batch.New(stored)}
	for _, column := range wanted {
		for len(u.targets) <= column {
			u.targets = append(u.targets, nil)
		}
		u.targets[column] = &u.rows.Columns[column]
	}
	return u
}

func (u *unpacker) add(packed []byte, diff int64) {
	for _, target := range u.targets {
		if target == nil {
			packed = batch.SkipValue(packed)
		} else {
			packed = batch.UnpackValue(target, packed)
		}
	}
	u.rows.Diffs = append(u.rows.Diffs, diff)
}
