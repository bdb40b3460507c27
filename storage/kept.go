package storage

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/freshet-db/freshet/dataflow/store"
)

// kept is what outlasts a restart besides the log, as it is on disk.
type kept struct {
	mutex sync.Mutex
	// files has a reference to each one that the checkpoint or the log names.
	files map[uint64]keptFile
	// epoch and records are the checkpoint's. The records are nil if there is none.
	epoch   int64
	records map[string][]byte
}

type keptFile struct {
	*file
	// loggedAt is the epoch whose changes the file has, or zero for one of the checkpoint's.
	loggedAt int64
}

const keptFileHeader = 20

func (k keptFile) encode() []byte {
	encoded := binary.BigEndian.AppendUint64(make([]byte, 0, keptFileHeader+len(k.small)), uint64(k.loggedAt))
	encoded = binary.BigEndian.AppendUint64(encoded, uint64(k.Size()))
	return append(binary.BigEndian.AppendUint32(encoded, k.checksum), k.small...)
}

// loadFiles learns of the kept files, and deletes the others.
func (s *Store) loadFiles() error {
	s.kept.files = map[uint64]keptFile{}
	err := s.scan([]byte{prefixFile}, func(key, value []byte) error {
		if len(value) < keptFileHeader {
			return damage("the record of file %x is damaged", key[1:])
		}
		f := &file{store: s, name: binary.BigEndian.Uint64(key[1:]), small: slices.Clone(value[keptFileHeader:])}
		f.size.Store(int64(binary.BigEndian.Uint64(value[8:])))
		f.large, f.checksum = f.Size() > int64(len(f.small)), binary.BigEndian.Uint32(value[16:])
		f.synced.Store(true)
		f.Retain()
		s.kept.files[f.name] = keptFile{f, int64(binary.BigEndian.Uint64(value))}
		s.lastFile.Store(f.name)
		return nil
	})
	if err != nil || s.temporary {
		return err
	}
	dir := s.fs.PathJoin(s.dir, filesDirectory)
	if err := errors.Join(s.fs.MkdirAll(dir, 0o700), syncDirectory(s.fs, s.dir)); err != nil {
		return err
	}
	names, err := s.fs.List(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		// A small file may have taken the name of one whose removal a crash has undone.
		name, foreign := strconv.ParseUint(names[i], 16, 64)
		if f := s.kept.files[name].file; foreign == nil && (f == nil || !f.large) {
			err = s.fs.Remove(s.fs.PathJoin(dir, names[i]))
		}
	}
	return err
}

// syncFiles makes files durable, so that a write to Pebble can name them. A sync
// that has failed may succeed next time without having written, so it fails the store.
func (s *Store) syncFiles(files []keptFile) error {
	if err := s.Err(); err != nil {
		return err
	}
	anyNew := false
	for _, f := range files {
		isNew, err := f.sync()
		if err != nil {
			return s.failure.set(diskError("sync "+f.path(), err))
		}
		anyNew = anyNew || isNew
	}
	if anyNew {
		if err := syncDirectory(s.fs, s.fs.PathJoin(s.dir, filesDirectory)); err != nil {
			return s.failure.set(diskError("sync the data directory", err))
		}
	}
	for _, f := range files {
		f.synced.Store(true)
	}
	return nil
}

// SyncAhead syncs complete files that a commit is about to keep, so that it need not wait for them.
func (s *Store) SyncAhead(files []store.File) error {
	kept := make([]keptFile, len(files))
	for i, f := range files {
		kept[i].file = f.(*file)
	}
	return s.syncFiles(kept)
}

// add takes a reference to files that a committed write has named.
func (k *kept) add(files []keptFile) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, f := range files {
		f.Retain()
		k.files[f.name] = f
	}
}
