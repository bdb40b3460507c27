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
	file   store.File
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
	const bufferPerSmallFile = 64
	if s.buffer == nil {
		s.buffer = spareStageBuffers.Get().(*stageBuffer)
		s.buffer.holders.Store(1)
	}
	b := s.buffer
	if b.records = store.AppendRecord(b.records, encode); len(b.records) < bufferPerSmallFile*s.store.smallFile {
		return nil
	}
	if s.file == nil {
		s.file = s.store.create(forWrites, true)
	}
	_, err := s.file.Write(b.records)
	b.records = b.records[:0]
	return err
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
