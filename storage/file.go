package storage

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// defaultSmallFile is the size up to which a file stays in memory and is kept in
// Pebble, so that a checkpoint of many small changes costs one sync.
const defaultSmallFile = 16 << 10

// file is a store.File.
type file struct {
	store      *Store
	name       uint64
	size       atomic.Int64
	references atomic.Int32
	purpose    purpose
	// stretch is how much of it is sent to the disk at a time, or zero unless it is likely to be synced.
	stretch int64
	// former is the length that a spare had, and may still have beyond its size, or zero for a new file.
	former int64
	// syncing is closed once a sync that nobody waited for has ended, and is nil if there was none.
	syncing chan struct{}

	// mutex is held for reading during each use of the fields below.
	mutex sync.RWMutex
	// small has the contents of a file that is not large.
	small []byte
	large bool
	// checksum is the CRC-32C of it all, for backups. Readers check each part by its own.
	checksum uint32
	// handle is nil until a large file is first needed.
	handle   handle
	released bool
	synced   atomic.Bool
}

type handle interface {
	io.WriteCloser
	io.ReaderAt
	Sync() error
}

// Create implements store.Store.
func (s *Store) Create() store.File { return s.create(forFiles, 0) }

// CreateLasting implements store.Store.
func (s *Store) CreateLasting() store.File { return s.create(forFiles, 1<<20) }

func (s *Store) create(p purpose, stretch int64) *file {
	f := &file{store: s, name: s.lastFile.Add(1), purpose: p, stretch: stretch}
	f.Retain()
	return f
}

// Open implements store.Store.
func (s *Store) Open(name uint64) (store.File, error) {
	s.kept.mutex.Lock()
	defer s.kept.mutex.Unlock()
	f := s.kept.files[name].file
	if f == nil {
		return nil, missingFile(name)
	}
	f.Retain()
	return f, nil
}

func missingFile(name uint64) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the data file %016x is missing", name).WithHint("Put it back, or restore a backup.")
}

func (f *file) Name() uint64 { return f.name }
func (f *file) Size() int64  { return f.size.Load() }
func (f *file) Retain()      { f.references.Add(1) }

func (f *file) path() string {
	return f.store.fs.PathJoin(f.store.dir, filesDirectory, fmt.Sprintf("%016x", f.name))
}

// Write fails with 53100 before the disk is quite full. After an error the file can only be released.
func (f *file) Write(data []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	// Summed first, since a filesystem may scramble what it is given.
	checksum := crc32.Update(f.checksum, castagnoli, data)
	if !f.large && len(f.small)+len(data) <= f.store.smallFile {
		f.small = append(f.small, data...)
	} else if err := f.writeToDisk(data); err != nil {
		return 0, diskError("write a file", err)
	}
	f.checksum = checksum
	stretch := f.stretch
	size := f.size.Add(int64(len(data)))
	if h, ok := f.handle.(vfs.File); ok && stretch > 0 {
		if from, to := (size-int64(len(data)))/stretch*stretch, size/stretch*stretch; from < to {
			startWriteBack(h, from, to-from)
		}
	}
	return len(data), nil
}

func (f *file) writeToDisk(data []byte) error {
	room := &f.store.room
	if len(f.small) > 0 {
		data = append(f.small, data...)
	}
	if err := room.take(int64(len(data)), f.purpose); err != nil {
		return err
	}
	room.wrote(int64(len(data)))
	for {
		var err error
		if !f.large {
			err = f.create()
		}
		if err == nil {
			var n int
			n, err = f.handle.Write(data)
			data, f.small = data[max(n, 0):], nil
		}
		if !isFull(err) || !room.freeForFile(f.purpose) {
			return err
		}
	}
}

// create gives a temporary store a file without a name, which no crash can leave behind.
func (f *file) create() error {
	if !f.store.temporary {
		var created vfs.File
		var err error
		if f.former > 0 {
			created, err = f.store.fs.OpenReadWrite(f.path(), vfs.WriteCategoryUnspecified)
		} else {
			created, err = f.store.fs.Create(f.path(), vfs.WriteCategoryUnspecified)
		}
		if err == nil {
			f.handle, f.large = created, true
		}
		return err
	}
	created, err := os.CreateTemp("", "freshet-")
	if err != nil {
		return err
	}
	f.handle, f.large = created, true
	return os.Remove(created.Name())
}

func (f *file) ReadAt(into []byte, offset int64) (n int, err error) {
	f.mutex.RLock()
	for f.large && f.handle == nil && !f.released {
		f.mutex.RUnlock()
		if err := f.open(); err != nil {
			return 0, err
		}
		f.mutex.RLock()
	}
	defer f.mutex.RUnlock()
	switch {
	case f.released:
		return 0, store.ErrReleased
	case f.large:
		n, err = f.handle.ReadAt(into, offset)
	case offset <= int64(len(f.small)):
		n = copy(into, f.small[offset:])
	}
	switch {
	case n == len(into):
		return n, nil
	case err == nil || errors.Is(err, io.EOF):
		return n, store.Damaged(f, offset+int64(n))
	}
	return n, diskError("read a file", err)
}

func (f *file) Prefetch(offset, length int64) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if h, ok := f.handle.(vfs.File); ok {
		_ = h.Prefetch(offset, length) // The read will say what is wrong.
	}
}

func (f *file) open() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.handle != nil || f.released {
		return nil
	}
	opened, err := f.store.fs.Open(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return missingFile(f.name)
	}
	if err != nil {
		return diskError("open a file", err)
	}
	f.handle = opened
	return nil
}

// sync reports whether the file's directory has to be synced too.
func (f *file) sync() (isNew bool, err error) {
	f.mutex.RLock()
	defer f.mutex.RUnlock()
	if !f.large || f.synced.Load() {
		return false, nil
	}
	if h, ok := f.handle.(vfs.File); ok && f.former > 0 {
		return false, h.SyncData()
	}
	return true, f.handle.Sync()
}

// Release ignores errors: what it fails to delete goes when the store is next opened.
func (f *file) Release() {
	if f.references.Add(-1) > 0 {
		return
	}
	if f.close(); (f.large || f.former > 0) && !f.store.temporary && !f.store.keepSpare(f) {
		f.remove()
	}
}

func (f *file) remove() {
	if f.store.Err() == nil {
		_ = f.store.fs.Remove(f.path())
	}
}

// rest closes a synced file until it is next read, since the log may have thousands.
func (f *file) rest() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.handle != nil && f.synced.Load() {
		_ = f.handle.Close()
		f.handle = nil
	}
}

func (f *file) close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.handle != nil {
		_ = f.handle.Close() // What had to last has been synced.
	}
	f.handle, f.small, f.released = nil, nil, true
}
