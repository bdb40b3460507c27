package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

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

	// mutex is held for reading during each use of the fields below.
	mutex sync.RWMutex
	// small has the contents of a file that is not large.
	small []byte
	large bool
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
func (s *Store) Create() store.File {
	f := &file{store: s, name: s.lastFile.Add(1)}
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

func (f *file) Write(data []byte) (int, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	length := len(data)
	if !f.large {
		if len(f.small)+length <= f.store.smallFile {
			f.small = append(f.small, data...)
			f.size.Add(int64(length))
			return length, nil
		}
		if err := f.create(); err != nil {
			return 0, diskError("create a file", err)
		}
		if len(f.small) > 0 {
			data, f.small = append(f.small, data...), nil
		}
	}
	if _, err := f.handle.Write(data); err != nil {
		return 0, diskError("write a file", err)
	}
	f.size.Add(int64(length))
	return length, nil
}

// create gives a temporary store a file without a name, which no crash can leave behind.
func (f *file) create() error {
	if !f.store.temporary {
		created, err := f.store.fs.Create(f.path(), vfs.WriteCategoryUnspecified)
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
	return true, f.handle.Sync()
}

// Release ignores errors: what it fails to delete goes when the store is next opened.
func (f *file) Release() {
	if f.references.Add(-1) > 0 {
		return
	}
	if f.close(); f.large && !f.store.temporary {
		_ = f.store.fs.Remove(f.path())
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

// diskError words a failure of the filesystem for users.
func diskError(action string, err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return sqlerr.New(sqlerr.DiskFull, "could not %s: %v", action, err).
			WithHint("Free some space on that disk, or drop what is not needed. Every acknowledged write is kept.")
	}
	return sqlerr.New(sqlerr.IOError, "could not %s: %v", action, err).WithHint("Check the disk.")
}
