package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// FS is a filesystem for the data directory.
type FS = vfs.FS

// Options say where a store lives.
type Options struct {
	// Dir is the data directory. Without one, the store is in memory and keeps no log.
	Dir string
	// FS is the operating system's if nil.
	FS     FS
	Logger *slog.Logger
	// Memory is the bytes that Pebble may take, or zero for as many as it has use for.
	Memory int64
	// SmallFile, unless it is zero, replaces the size past which a file goes to disk.
	SmallFile int
	// SpareLife, unless it is zero, replaces how long a file of the log is kept for reuse.
	SpareLife time.Duration
}

// Store is an open data directory. Its methods are safe for concurrent use,
// but epochs are written one at a time.
type Store struct {
	db        *pebble.DB
	lock      io.Closer
	fs        FS
	dir       string
	temporary bool
	smallFile int
	lastFile  atomic.Uint64
	kept      kept
	spares    spares
	// logged counts the bytes that Pebble has been given for the log since freeCutLog.
	logged  atomic.Int64
	room    room
	failure failure
	// background counts the syncs that nobody waits for.
	background sync.WaitGroup

	// committing is held during each commit, and guards the fields below.
	committing sync.Mutex
	commits    uint64
	// witness is nil in a temporary store.
	witness vfs.File
}

// Open opens a data directory, creating it if need be, and locks it.
func Open(options Options) (*Store, error) {
	s := newStore(options)
	lock, isNew, err := claimDirectory(s.fs, s.dir)
	if err != nil {
		return nil, err
	}
	s.lock = lock
	// A directory gets its FORMAT last, so one that has it and lacks anything else is damaged.
	if err = s.open(options, isNew); err == nil && isNew {
		err = writeFormat(s.fs, s.dir)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func newStore(options Options) *Store {
	s := &Store{fs: options.FS, dir: options.Dir, temporary: options.Dir == "", smallFile: cmp.Or(options.SmallFile, defaultSmallFile)}
	s.failure.done, s.spares.life = make(chan struct{}), cmp.Or(options.SpareLife, defaultSpareLife)
	switch {
	case s.temporary:
		s.fs, s.dir = vfs.NewMem(), "data"
	case s.fs == nil:
		s.fs = vfs.Default
	}
	return s
}

func (s *Store) open(options Options, isNew bool) (err error) {
	s.room.init(s.fs, s.dir)
	disk := &shield{s.fs, &s.room, &s.failure}
	config := s.pebbleOptions(options, disk)
	if !isNew {
		if err := s.verify(config); err != nil {
			return err
		}
	}
	if s.db, err = pebble.Open(s.fs.PathJoin(s.dir, pebbleDirectory), config); cmp.Or(err, s.Err()) != nil {
		return s.readError(err)
	}
	if !s.temporary {
		if err := s.openWitness(disk); err != nil {
			return err
		}
	}
	if err := s.loadCheckpoint(); err != nil {
		return err
	}
	return s.loadFiles()
}

// Close releases the directory, also after the store has failed.
func (s *Store) Close() (err error) {
	s.dropSpares(true)
	s.background.Wait()
	for _, f := range s.kept.files {
		f.close()
	}
	if s.witness != nil {
		_, _ = s.witness.Sync(), s.witness.Close() // It may be behind.
	}
	if s.db != nil {
		err = s.db.Close()
	}
	return errors.Join(err, s.lock.Close())
}

// get returns a copy of a value, or nil.
func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, s.Err()
	}
	if err != nil {
		return nil, s.readError(err)
	}
	return append([]byte{}, value...), cmp.Or(closer.Close(), s.Err())
}

// scan visits the keys under a prefix, with slices that are valid during the call.
func (s *Store) scan(prefix []byte, visit func(key, value []byte) error) error {
	return s.scanRange(slices.Clip(prefix), prefixEnd(prefix), visit)
}

func (s *Store) scanRange(start, end []byte, visit func(key, value []byte) error) error {
	return s.scanIn(s.db, start, end, visit)
}

func (s *Store) scanIn(db pebble.Reader, start, end []byte, visit func(key, value []byte) error) (err error) {
	iterator, err := db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return s.readError(err)
	}
	defer func() {
		if closeErr := cmp.Or(iterator.Close(), s.Err()); err == nil && closeErr != nil {
			err = s.readError(closeErr)
		}
	}()
	for iterator.First(); iterator.Valid(); iterator.Next() {
		value, err := iterator.ValueAndErr()
		if err = cmp.Or(err, s.Err()); err != nil {
			return s.readError(err)
		}
		if err := visit(iterator.Key(), value); err != nil {
			return err
		}
	}
	return nil
}

// Counters returns the last epoch that was written and the highest object id
// ever used. Both are zero in a new store.
func (s *Store) Counters() (epoch int64, object uint32, err error) {
	var counters [2]uint64
	for i, key := range [][]byte{lastEpochKey, lastObjectKey} {
		value, err := s.get(key)
		if err != nil {
			return 0, 0, err
		}
		if value != nil {
			counters[i] = binary.BigEndian.Uint64(value)
		}
	}
	return int64(counters[0]), uint32(counters[1]), nil
}

// Catalog visits the catalog records in id order.
func (s *Store) Catalog(visit func(id uint32, record []byte) error) error {
	return s.scan([]byte{prefixCatalog}, func(key, value []byte) error {
		return visit(binary.BigEndian.Uint32(key[1:]), value)
	})
}

// State returns a value of an object's state, or nil.
func (s *Store) State(id uint32, key []byte) ([]byte, error) {
	return s.get(objectKey(prefixState, id, key))
}

// ScanState visits an object's state under a prefix, in key order, with slices
// that are valid during the call.
func (s *Store) ScanState(id uint32, prefix []byte, visit func(key, value []byte) error) error {
	const header = 5
	return s.scan(objectKey(prefixState, id, prefix), func(key, value []byte) error { return visit(key[header:], value) })
}
