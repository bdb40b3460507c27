package storage

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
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
	// logged counts the bytes that Pebble has been given for the log since freeCutLog.
	logged atomic.Int64
}

// Open opens a data directory, creating it if need be, and locks it.
func Open(options Options) (*Store, error) {
	s := &Store{temporary: options.Dir == "", smallFile: cmp.Or(options.SmallFile, defaultSmallFile)}
	switch {
	case s.temporary:
		options.FS, options.Dir = vfs.NewMem(), "data"
	case options.FS == nil:
		options.FS = vfs.Default
	}
	s.fs, s.dir = options.FS, options.Dir
	memTable := int64(16 << 20)
	if options.Memory > 0 {
		// Two are in use, a third is kept for reuse, and the cache is as large.
		memTable = min(memTable, max(options.Memory/4, 256<<10))
	}
	var err error
	if s.lock, err = claimDirectory(options.FS, options.Dir); err != nil {
		return nil, err
	}
	config := &pebble.Options{
		FS:     options.FS,
		Logger: pebbleLogger{options.Logger},
		// Named, so that a newer Pebble does not move the directory on by itself.
		FormatMajorVersion: pebble.FormatVirtualSSTables,
		MemTableSize:       uint64(memTable),
		CacheSize:          4 * memTable,
		DisableWAL:         s.temporary,
	}
	// Records are large and already packed, and a load should not wait on a compressor.
	config.Levels[0].BlockSize = 32 << 10
	config.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	config.Levels[1].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	if s.db, err = pebble.Open(options.FS.PathJoin(options.Dir, pebbleDirectory), config); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open data directory %s: %w", options.Dir, err), s.lock.Close())
	}
	if err = s.loadCheckpoint(); err == nil {
		err = s.loadFiles()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close releases the directory.
func (s *Store) Close() error {
	for _, f := range s.kept.files {
		f.close()
	}
	return errors.Join(s.db.Close(), s.lock.Close())
}

// get returns a copy of a value, or nil.
func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return append([]byte{}, value...), closer.Close()
}

// scan visits the keys under a prefix, with slices that are valid during the call.
func (s *Store) scan(prefix []byte, visit func(key, value []byte) error) error {
	return s.scanRange(slices.Clip(prefix), prefixEnd(prefix), visit)
}

func (s *Store) scanRange(start, end []byte, visit func(key, value []byte) error) (err error) {
	iterator, err := s.db.NewIter(&pebble.IterOptions{LowerBound: start, UpperBound: end})
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := iterator.Close(); err == nil {
			err = closeErr
		}
	}()
	for iterator.First(); iterator.Valid(); iterator.Next() {
		value, err := iterator.ValueAndErr()
		if err != nil {
			return err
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

type pebbleLogger struct{ logger *slog.Logger }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.logger.Debug("storage: " + fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.logger.Error("storage: " + fmt.Sprintf(format, args...))
}

// Fatalf must not return. Pebble calls it when it can no longer tell what is on
// disk, as after a failed fsync; a restart recovers what was acknowledged.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.logger.Error("stopping, because storage failed: " + fmt.Sprintf(format, args...))
	os.Exit(1)
}
