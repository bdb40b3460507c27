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
	packedOutput
	handle  *arrangement.Handle
	key     []byte
	keys    rowKeys
	entries []arrangement.Entry
	// leaving is for the rows of an input that are retracted by key.
	leaving        *batch.Unpacker
	leavingColumns []int
	_              arrangement.Apart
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
	return &arrange{packedOutput: newPackedOutput(s), handle: s.open(s.node, 0), key: arrangement.Scratch()}
}

func (a *arrange) push(_ int, b *batch.Batch) error {
	stored := b.Columns[:len(a.types)]
	if a.layout.spread {
		for row, diff := range b.Diffs {
			a.row = batch.PackRow(a.row[:0], stored, row)
			a.key = binary.LittleEndian.AppendUint64(a.key[:0], xxh3.Hash(a.row))
			key := arrangement.KeyOf(a.key)
			a.outbox(key).Add(key, a.row, diff)
		}
		return nil
	}
	for first := 0; first < b.Len(); first += keyStretch {
		prefetchRows(stored, first, min(first+keyStretch, b.Len()))
		for i, key := range a.keys.of(b, a.layout.key, first, b.Len()) {
			changes := a.outbox(key)
			changes.End(batch.PackRow(changes.Begin(key), stored, first+i), b.Diffs[first+i])
		}
	}
	return nil
}

func (a *arrange) flush() error {
	changes := a.collect()
	if changes.Len() == 0 {
		return nil
	}
	for first := 0; first < len(changes.Runs); first += arrangement.FetchSize {
		a.entries = changes.Entries(a.entries, first)
		if err := a.handle.Fetch(a.entries, arrangement.Now); err != nil {
			return err
		}
		runs := changes.Runs[first:][:len(a.entries)]
		if err := a.handle.MergeRuns(a.entries, changes, runs); err != nil {
			return err
		}
		for i := 0; i < len(runs) && a.layout.unique; i++ {
			if runs[i].IsCrowded && !a.hasNull(a.entries[i].Bytes) {
				return a.duplicateKey(changes, &runs[i])
			}
		}
	}
	return a.passOn(changes)
}

// passOn gives the changes that an arrangement has taken to its readers and its consumers.
func (o *packedOutput) passOn(changes *arrangement.Changes) error {
	for _, reader := range o.readers {
		o.wake(reader, changes.Len())
		reader.sites[o.worker].rowsIn.Add(int64(changes.Len()))
	}
	if o.counts && o.census != nil {
		o.census.stepChanged.Store(true)
	}
	if !o.hasConsumers() {
		o.rowsOut.Add(int64(changes.Len()))
		return nil
	}
	for i := range changes.Len() {
		row, diff := changes.At(i)
		if err := o.add(row, nil, diff); err != nil {
			return err
		}
	}
	return o.emitRest()
}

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
