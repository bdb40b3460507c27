package storage

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Checkpoint is all the state as of an epoch, which makes the log up to it needless.
type Checkpoint struct {
	Epoch int64
	// Records describe the state, and name its Files. Only what differs from the
	// last checkpoint is written.
	Records map[string][]byte
	Files   []store.File
}

// LastCheckpoint returns the epoch and the records of the checkpoint, which must
// not be changed. The records are nil if there is none.
func (s *Store) LastCheckpoint() (epoch int64, records map[string][]byte) {
	s.kept.mutex.Lock()
	defer s.kept.mutex.Unlock()
	return s.kept.epoch, s.kept.records
}

func (s *Store) loadCheckpoint() error {
	epoch, err := s.get(checkpointKey)
	if epoch == nil {
		return err
	}
	s.kept.epoch, s.kept.records = int64(binary.BigEndian.Uint64(epoch)), map[string][]byte{}
	return s.scan([]byte{prefixCheckpoint}, func(key, value []byte) error {
		s.kept.records[string(key[1:])] = slices.Clone(value)
		return nil
	})
}

// WriteCheckpoint replaces the checkpoint, at once and durably, and keeps c's records.
// Checkpoints are written one at a time, and epochs may be meanwhile. After an
// error it is not known which of the two a restart will find.
func (s *Store) WriteCheckpoint(c *Checkpoint) error {
	w := s.newWrite()
	w.checkpoint(c)
	return w.commit()
}

// Checkpoint has the epoch replace the checkpoint, as WriteCheckpoint does. That
// covers the epoch's own changes, so they are not logged.
func (e *Epoch) Checkpoint(c *Checkpoint) { e.replacing = c }

func (w *write) checkpoint(c *Checkpoint) {
	k := &w.store.kept
	k.mutex.Lock()
	defer k.mutex.Unlock()
	dropped := maps.Clone(k.files)
	for _, f := range c.Files {
		if _, had := k.files[f.Name()]; !had {
			w.keep(f, 0)
		}
		delete(dropped, f.Name())
	}
	maps.DeleteFunc(dropped, func(_ uint64, f keptFile) bool { return f.loggedAt > c.Epoch })
	if k.records == nil {
		w.deleteRange([]byte{prefixStage}, []byte{prefixStage + 1})
		w.deleteRange([]byte{prefixOpenStage}, []byte{prefixOpenStage + 1})
	}
	if c.Epoch > k.epoch {
		w.deleteRange(numberKey(prefixLog, uint64(k.epoch+1)), numberKey(prefixLog, uint64(c.Epoch+1)))
	}
	w.set(checkpointKey, binary.BigEndian.AppendUint64(nil, uint64(c.Epoch)))
	w.replaceKept(c.Epoch, c.Records, dropped)
}

// replaceKept is called with the mutex of what is kept held.
func (w *write) replaceKept(epoch int64, records map[string][]byte, dropped map[uint64]keptFile) {
	s, k := w.store, &w.store.kept
	w.setRecords(k.records, records)
	for name := range dropped {
		w.delete(numberKey(prefixFile, name))
	}
	w.afterwards = func() {
		k.mutex.Lock()
		k.epoch, k.records = epoch, records
		maps.DeleteFunc(k.files, func(name uint64, _ keptFile) bool { return dropped[name].file != nil })
		k.mutex.Unlock()
		for _, f := range dropped {
			f.Release()
		}
		s.freeCutLog()
	}
}

func (w *write) setRecords(old, records map[string][]byte) {
	key := func(name string) []byte { return append([]byte{prefixCheckpoint}, name...) }
	for name, record := range records {
		if was, had := old[name]; !had || !bytes.Equal(was, record) {
			w.set(key(name), record)
		}
	}
	for name := range old {
		if _, stays := records[name]; !stays {
			w.delete(key(name))
		}
	}
}

// freeCutLog has Pebble act on the deletions, which it does only once they have left its memory.
func (s *Store) freeCutLog() {
	const worthwhile = 8 << 20
	if logged := s.logged.Load(); logged >= worthwhile || logged > 0 && s.CheckRoom() != nil {
		s.logged.Store(0)
		_, _ = s.db.AsyncFlush() // It fails only for a store that is read-only.
	}
}

// Prune has the epoch take some records, and the files that only they name, out of the checkpoint.
func (e *Epoch) Prune(records []string, files []uint64) {
	k := &e.store.kept
	k.mutex.Lock()
	defer k.mutex.Unlock()
	remaining, dropped := maps.Clone(k.records), map[uint64]keptFile{}
	for _, name := range records {
		delete(remaining, name)
	}
	for _, name := range files {
		dropped[name] = k.files[name]
	}
	e.replaceKept(k.epoch, remaining, dropped)
}
