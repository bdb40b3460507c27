package storage

import (
	"encoding/binary"
	"errors"
	"iter"

	"github.com/cockroachdb/pebble/v2"
)

// stageBuffer is how many bytes of records a stage keeps in memory.
const stageBuffer = 1 << 20

// Stage gathers the batch records of one change before its epoch. A small one
// stays in memory; a large one goes to disk as it grows, so its epoch only has
// to name it. Unless an epoch logs it, it is gone after Close or a crash.
type Stage struct {
	store *Store
	// id is zero until the stage first goes to disk.
	id      uint64
	written uint32
	// buffer has the later records, each after its uint32 length.
	buffer []byte
	logged bool
}

// NewStage returns an empty stage.
func (s *Store) NewStage() *Stage { return &Stage{store: s} }

// Add adds the record that encode appends to its argument.
func (s *Stage) Add(encode func(dst []byte) []byte) error {
	start := len(s.buffer) + 4
	s.buffer = encode(append(s.buffer, 0, 0, 0, 0))
	binary.BigEndian.PutUint32(s.buffer[start-4:], uint32(len(s.buffer)-start))
	if len(s.buffer) < stageBuffer {
		return nil
	}
	batch := s.store.db.NewBatchWithSize(len(s.buffer) + len(s.buffer)/16)
	var err error
	if s.id == 0 {
		s.id = s.store.lastStage.Add(1)
		err = batch.Set(numberKey(prefixOpenStage, s.id), nil, nil)
	}
	for record := range s.buffered() {
		err = errors.Join(err, batch.Set(sequenceKey(prefixStage, s.id, s.written), record, nil))
		s.written++
	}
	s.buffer = s.buffer[:0]
	if err == nil {
		// The log is ordered, so the sync of the epoch covers this write too.
		err = batch.Commit(pebble.NoSync)
	}
	return errors.Join(err, batch.Close())
}

func (s *Stage) buffered() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for rest := s.buffer; len(rest) > 0; {
			end := 4 + binary.BigEndian.Uint32(rest)
			if !yield(rest[4:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// Records visits the records in order. Each is valid during the call.
func (s *Stage) Records(visit func(record []byte) error) error {
	if s.id != 0 {
		if err := s.store.stagedRecords(s.id, visit); err != nil {
			return err
		}
	}
	for record := range s.buffered() {
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// Close drops the records, unless they were logged. What it fails to delete
// goes when the store is next opened.
func (s *Stage) Close() {
	if s.id != 0 && !s.logged {
		_ = s.store.deleteStage(s.id)
	}
	s.id, s.buffer = 0, nil
}

func (s *Store) stagedRecords(id uint64, visit func(record []byte) error) error {
	return s.scan(numberKey(prefixStage, id), func(_, record []byte) error { return visit(record) })
}

func (s *Store) deleteStage(id uint64) error {
	if err := s.db.DeleteRange(numberKey(prefixStage, id), numberKey(prefixStage, id+1), pebble.NoSync); err != nil {
		return err
	}
	return s.db.Delete(numberKey(prefixOpenStage, id), pebble.NoSync)
}

// recoverStages deletes the stages that no epoch took, and finds the last id in use.
func (s *Store) recoverStages() error {
	err := s.scan([]byte{prefixOpenStage}, func(key, _ []byte) error { return s.deleteStage(binary.BigEndian.Uint64(key[1:])) })
	if err != nil {
		return err
	}
	iterator, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{prefixStage}, UpperBound: []byte{prefixStage + 1}})
	if err != nil {
		return err
	}
	if iterator.Last() {
		s.lastStage.Store(binary.BigEndian.Uint64(iterator.Key()[1:]))
	}
	return iterator.Close()
}
