package storage

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// verify learns the number of commits, and fails unless Pebble has them all. It
// changes nothing, whereas opening for writing would delete the remains of what is damaged.
func (s *Store) verify(config *pebble.Options) error {
	witnessed, err := s.readWitness()
	if err != nil {
		return err
	}
	dir := s.fs.PathJoin(s.dir, pebbleDirectory)
	names, err := s.fs.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return damage("%s is missing", dir)
	}
	if err != nil {
		return diskError("read "+dir, err)
	}
	for _, marker := range []string{manifestMarker, "marker.format-version."} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, marker) }) {
			return damage("the file %s* is missing", s.fs.PathJoin(dir, marker))
		}
	}
	found, err := s.readTally(dir, config)
	if err != nil {
		return err
	}
	if s.commits = found.last; found.count == found.last && found.last >= witnessed {
		return nil
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasSuffix(name, ".log") && !strings.HasPrefix(name, "MANIFEST")
	})
	slices.Sort(names)
	made := max(found.last, witnessed)
	lost := damage("%s has lost %d of its %d commits: a .log file is missing, or one of %s is damaged or cut short", dir, made-found.count, made, strings.Join(names, ", "))
	if found.count == found.last {
		return lost.WithHint("%s They are the latest commits: to go on without them, remove %s.", lost.Hint, s.fs.PathJoin(s.dir, witnessFile))
	}
	return lost
}

func (s *Store) readTally(dir string, config *pebble.Options) (found tally, err error) {
	disk := &watchedFS{FS: s.fs}
	config = config.Clone()
	config.FS, config.ReadOnly = disk, true
	db, err := pebble.Open(dir, config)
	if err != nil {
		return found, disk.explain(dir, err)
	}
	value, closer, err := db.Get(tallyKey)
	if err == nil {
		err = errors.Join(found.MergeNewer(value), closer.Close())
	}
	if errors.Is(err, pebble.ErrNotFound) {
		err = nil
	}
	if err = errors.Join(err, db.Close(), s.Err()); err != nil {
		return found, s.readError(err)
	}
	return found, nil
}

// watchedFS remembers the file that was last opened, since Pebble's errors often name none.
type watchedFS struct {
	FS
	mutex sync.Mutex
	last  string
}

func (w *watchedFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	w.mutex.Lock()
	w.last = name
	w.mutex.Unlock()
	return w.FS.Open(name, options...)
}

func (w *watchedFS) explain(dir string, err error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	cause := strings.Join(strings.Fields(err.Error()), " ")
	switch _, ofSystem := errors.AsType[*fs.PathError](err); {
	case ofSystem && !errors.Is(err, fs.ErrNotExist):
		return diskError("read "+dir, err)
	case w.last == "":
		return damage("%s cannot be read: %s", dir, cause)
	case strings.HasPrefix(w.PathBase(w.last), "OPTIONS"):
		return damage("%s cannot be read: %s", w.last, cause).WithHint("Check the disk. The file holds no data: remove it, and it is written again.")
	}
	return damage("%s, or a file that it names, is damaged or missing: %s", w.last, cause)
}

// readError words an error from reading Pebble.
func (s *Store) readError(err error) error {
	if failed := s.Err(); failed != nil {
		return failed
	}
	return diskError("read "+s.fs.PathJoin(s.dir, pebbleDirectory), err)
}
