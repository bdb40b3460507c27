package teststore

import (
	"fmt"
	"sync"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Store holds files for as long as they have a reference.
type Store struct {
	mutex sync.Mutex
	files map[uint64]*file
	last  uint64
	err   error
}

type file struct {
	store      *Store
	name       uint64
	data       []byte
	references int
}

// New returns an empty store.
func New() *Store { return &Store{files: map[uint64]*file{}} }

// Bytes returns the size of the files.
func (s *Store) Bytes() (bytes int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, f := range s.files {
		bytes += len(f.data)
	}
	return bytes
}

// FailWith makes every read and write fail with err, or with nil work again.
func (s *Store) FailWith(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.err = err
}

// Create implements store.Store.
func (s *Store) Create() store.File {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.last++
	s.files[s.last] = &file{store: s, name: s.last, references: 1}
	return s.files[s.last]
}

// CreateLasting implements store.Store.
func (s *Store) CreateLasting() store.File { return s.Create() }

// Open implements store.Store.
func (s *Store) Open(name uint64) (store.File, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.files[name] == nil {
		return nil, fmt.Errorf("there is no file %d", name)
	}
	s.files[name].references++
	return s.files[name], nil
}

func (f *file) Name() uint64 { return f.name }

func (f *file) Size() int64 {
	f.store.mutex.Lock()
	defer f.store.mutex.Unlock()
	return int64(len(f.data))
}

func (f *file) Write(data []byte) (int, error) {
	f.store.mutex.Lock()
	defer f.store.mutex.Unlock()
	if f.store.err != nil {
		return 0, f.store.err
	}
	f.data = append(f.data, data...)
	return len(data), nil
}

func (f *file) ReadAt(into []byte, offset int64) (int, error) {
	f.store.mutex.Lock()
	defer f.store.mutex.Unlock()
	switch {
	case f.store.err != nil:
		return 0, f.store.err
	case f.references == 0:
		return 0, store.ErrReleased
	}
	return copy(into, f.data[offset:int(offset)+len(into)]), nil
}

func (*file) Prefetch(_, _ int64) {}

func (f *file) Retain()  { f.count(1) }
func (f *file) Release() { f.count(-1) }

func (f *file) count(references int) {
	f.store.mutex.Lock()
	defer f.store.mutex.Unlock()
	if f.references == 0 {
		panic("a file was used after its last release")
	}
	if f.references += references; f.references == 0 {
		delete(f.store.files, f.name)
	}
}
