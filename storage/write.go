package storage

import (
	"cmp"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshet-db/freshet/dataflow/store"
)

// write is one atomic change of the data directory.
type write struct {
	store *Store
	batch *pebble.Batch
	// files are those that it is the first to name.
	files []keptFile
	// afterwards, if set, is called once it is on disk.
	afterwards func()
	err        error
}

func (s *Store) newWrite() write { return write{store: s, batch: s.db.NewBatch()} }

func (w *write) note(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *write) set(key, value []byte)         { w.note(w.batch.Set(key, value, nil)) }
func (w *write) delete(key []byte)             { w.note(w.batch.Delete(key, nil)) }
func (w *write) deleteRange(start, end []byte) { w.note(w.batch.DeleteRange(start, end, nil)) }

// keep has a complete file outlast a restart. Its caller holds it until the commit.
func (w *write) keep(f store.File, loggedAt int64) {
	k := keptFile{f.(*file), loggedAt}
	w.files = append(w.files, k)
	w.set(numberKey(prefixFile, k.name), k.encode())
}

func (w *write) commit() error {
	if w.err == nil {
		w.err = w.store.syncFiles(w.files)
	}
	if w.err == nil {
		w.err = w.apply()
	}
	if w.err == nil && w.afterwards != nil {
		w.afterwards()
	}
	_ = w.batch.Close() // It fails only when closed twice.
	return w.err
}

func (w *write) apply() error {
	s := w.store
	s.committing.Lock()
	defer s.committing.Unlock()
	if err := cmp.Or(s.Err(), w.batch.Merge(tallyKey, (&tally{1, s.commits + 1}).encode(), nil)); err != nil {
		return err
	}
	// A write that fails may yet be on disk, so its files stay in any case.
	s.kept.add(w.files)
	if err := cmp.Or(w.batch.Commit(&pebble.WriteOptions{Sync: !s.temporary}), s.Err()); err != nil {
		return err
	}
	s.commits++
	s.noteCommit()
	return nil
}
