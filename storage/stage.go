package storage

import (
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Stage gathers the batch records of one change before its epoch. A small one
// stays in memory; a large one goes to a file as it grows, so its epoch only has
// to name it. Unless an epoch logs it, it is gone after Close or a crash.
type Stage struct {
	store *Store
	// file is nil until the stage first goes to disk, and buffer has the later records.
	file   *file
	buffer *stageBuffer
	closed bool
}

// stageBuffer is used again once its stage, and the epochs that log it, have let go.
type stageBuffer struct {
	records []byte
	holders atomic.Int32
}

var spareStageBuffers = sync.Pool{New: func() any { return new(stageBuffer) }}

func (b *stageBuffer) release() {
	if b != nil && b.holders.Add(-1) == 0 {
		b.records = b.records[:0]
		spareStageBuffers.Put(b)
	}
}

// bytes returns the records, of which a nil buffer has none.
func (b *stageBuffer) bytes() []byte {
	if b == nil {
		return nil
	}
	return b.records
}

var errStageClosed = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the rows of a large write were needed after its transaction had ended").
	WithHint("Fetch the cursor's rows before that, or declare it afterwards.")

// NewStage returns an empty stage.
func (s *Store) NewStage() *Stage { return &Stage{store: s} }

// Add adds the record that encode appends to its argument. After an error the stage can only be closed.
func (s *Stage) Add(encode func(dst []byte) []byte) error {
	// A file costs two more syncs, and spares Pebble from writing the records three times.
	const largestInMemory, leastWrite = 16, 8
	if s.buffer == nil {
		s.buffer = spareStageBuffers.Get().(*stageBuffer)
		s.buffer.holders.Store(1)
	}
	s.buffer.records = store.AppendRecord(s.buffer.records, encode)
	switch size := len(s.buffer.records) / s.store.smallFile; {
	case s.file == nil && size >= largestInMemory:
		s.file = s.store.createStageFile()
	case s.file == nil || size < leastWrite:
		return nil
	}
	return s.writeOut()
}

// stageStretch is short, so that little is left to write when a commit waits for it.
const stageStretch = 64 << 10

func (s *Stage) writeOut() error {
	_, err := s.file.Write(s.buffer.records)
	s.buffer.records = s.buffer.records[:0]
	return err
}

// Seal says that the stage is complete and likely to be logged. Its file, if it has one, is synced during the epoch's step.
func (s *Stage) Seal() error {
	f := s.file
	if f == nil || f.syncing != nil || s.store.temporary {
		return nil
	}
	if err := s.writeOut(); err != nil {
		return err
	}
	f.Retain()
	f.syncing = make(chan struct{})
	s.store.background.Go(func() {
		// Whoever has waited for the sync may count on having the last reference.
		defer close(f.syncing)
		defer f.Release()
		_ = s.store.syncFiles([]keptFile{{file: f}}) // It fails the store.
	})
	return nil
}

// Records visits the records in order. Each is valid during the call.
func (s *Stage) Records(visit func(record []byte) error) error {
	if s.closed {
		return errStageClosed
	}
	if s.file != nil {
		if err := store.NewReader(s.file).Each(visit); err != nil {
			return err
		}
	}
	for rest := s.buffer.bytes(); len(rest) > 0; {
		var record []byte
		record, rest = store.CutRecord(rest)
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// Close lets go of the records.
func (s *Stage) Close() {
	if s.file != nil {
		s.file.Release()
	}
	s.buffer.release()
	s.file, s.buffer, s.closed = nil, nil, true
}
