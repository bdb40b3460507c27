package storage

import (
	"errors"
	"os"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// shield is the filesystem as Pebble sees it. Pebble answers a failed write with
// a panic, often on a goroutine of its own and under its locks, so it is told of
// none. The first one fails the store instead, later ones are dropped, and
// whoever commits asks the store. So Pebble can always be closed.
type shield struct {
	FS
	room    *room
	failure *failure
}

const manifestMarker = "marker.manifest."

// retryPause slows a compaction that cannot succeed, which Pebble starts again at once.
const retryPause = 20 * time.Millisecond

// errCompactionWaits fails a compaction that would use the room that commits need.
var errCompactionWaits = errors.New("the disk is too full for a compaction")

// change does something to the disk, and again for as long as ballast can make room for it.
func (s *shield) change(action func() error) {
	for s.failure.cause() == nil {
		err := action()
		if err == nil {
			return
		}
		if !isFull(err) || !s.room.giveUpBallast() {
			_ = s.failure.set(diskError("write to the data directory", err))
		}
	}
}

func (s *shield) file(category vfs.DiskWriteCategory, open func() (vfs.File, error)) (vfs.File, error) {
	f := &shieldedFile{shield: s, canWait: category == "pebble-compaction"}
	s.change(func() error {
		opened, err := open()
		if err == nil {
			f.File = opened
		}
		return err
	})
	if f.File == nil {
		return vfs.NewMem().Create("dropped", category)
	}
	if category == "pebble-wal" {
		f.File = zeroAhead(f.File, s.room)
	}
	return f, nil
}

func (s *shield) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// Pebble does not make a new manifest's name durable before that of the marker that points to it.
	if strings.HasPrefix(s.PathBase(name), manifestMarker) {
		s.change(func() error { return syncDirectory(s.FS, s.PathDir(name)) })
	}
	return s.file(category, func() (vfs.File, error) { return s.FS.Create(name, category) })
}

func (s *shield) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return s.file(category, func() (vfs.File, error) { return s.FS.ReuseForWrite(from, to, category) })
}

func (s *shield) OpenDir(name string) (vfs.File, error) {
	return s.file(vfs.WriteCategoryUnspecified, func() (vfs.File, error) { return s.FS.OpenDir(name) })
}

func (s *shield) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if err := s.failure.cause(); err != nil {
		time.Sleep(retryPause)
		return nil, err
	}
	return s.FS.Open(name, options...)
}

func (s *shield) Rename(from, to string) error {
	s.change(func() error { return s.FS.Rename(from, to) })
	return nil
}

func (s *shield) MkdirAll(dir string, permissions os.FileMode) error {
	s.change(func() error { return s.FS.MkdirAll(dir, permissions) })
	return nil
}

// List cannot fail either, since a Pebble that gives up late in opening leaves goroutines that panic.
func (s *shield) List(dir string) ([]string, error) {
	names, err := s.FS.List(dir)
	if err != nil {
		_ = s.failure.set(diskError("read the data directory", err))
	}
	return names, nil
}

// Remove may fail: Pebble tries again when it is next opened.
func (s *shield) Remove(name string) error {
	if s.failure.cause() == nil {
		return s.FS.Remove(name)
	}
	return nil
}

func (s *shield) Unwrap() FS { return s.FS }

type shieldedFile struct {
	vfs.File
	shield *shield
	// canWait says that the file is a compaction's, which Pebble can do without.
	canWait bool
}

func (f *shieldedFile) Write(data []byte) (int, error) {
	length, room := len(data), f.shield.room
	if !f.canWait {
		room.use(int64(length))
	} else if room.take(int64(length), forFiles) != nil {
		time.Sleep(10 * retryPause)
		return 0, errCompactionWaits
	}
	f.shield.change(func() error {
		n, err := f.File.Write(data)
		data = data[max(n, 0):]
		return err
	})
	return length, nil
}

// Preallocate only saves time, so it is left out where room is short.
func (f *shieldedFile) Preallocate(offset, length int64) error {
	if f.shield.failure.cause() == nil && f.shield.room.take(length, forWrites) == nil {
		_ = f.File.Preallocate(offset, length)
	}
	return nil
}

// once is for a sync, which may not be tried again: the system forgets what it could not write.
func (f *shieldedFile) once(action func() error) error {
	if f.shield.failure.cause() == nil {
		if err := action(); err != nil {
			_ = f.shield.failure.set(diskError("sync the data directory", err))
		}
	}
	return nil
}

func (f *shieldedFile) Sync() error     { return f.once(f.File.Sync) }
func (f *shieldedFile) SyncData() error { return f.once(f.File.SyncData) }

func (f *shieldedFile) SyncTo(length int64) (whole bool, err error) {
	err = f.once(func() (err error) {
		whole, err = f.File.SyncTo(length)
		return err
	})
	return whole, err
}

func (f *shieldedFile) Stat() (vfs.FileInfo, error) {
	info, err := f.File.Stat()
	if err != nil {
		_ = f.shield.failure.set(diskError("examine a file", err))
		return vfs.NewMem().Stat("/")
	}
	return info, nil
}

func (f *shieldedFile) Close() error {
	err := f.File.Close()
	return f.once(func() error { return err })
}
