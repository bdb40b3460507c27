package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/freshet-db/freshet/internal/objects"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// draft is a file that nobody sees until it is whole.
type draft interface {
	io.Writer
	// publish gives it a name in its directory, atomically and durably, in place of any file of that name.
	publish(ctx context.Context, name string) error
	// Close discards it, unless it has been published.
	Close() error
}

type remoteDraft struct {
	objects.Spool
	store objects.Store
}

func (d *remoteDraft) publish(ctx context.Context, name string) error {
	return d.store.Put(ctx, name, &d.Spool, d.Size())
}

// localDraft has a hidden name that follows from the sink's address, so one that a crash leaves is used again.
type localDraft struct {
	*os.File
	published bool
}

// newLocalDraft begins a file that is to go beside another, which need not exist.
func newLocalDraft(beside string) (*localDraft, error) {
	directory, name := filepath.Split(beside)
	if err := objects.MakeDirectory(filepath.Clean(directory)); err != nil {
		return nil, ioError(err)
	}
	f, err := openLocked(fmt.Sprintf("%s.freshet-draft-%x", directory, xxh3.HashString(name)), os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err := f.Truncate(0); err != nil {
		f.Close()
		return nil, ioError(err)
	}
	return &localDraft{File: f}, nil
}

// publish keeps the permissions of a file that it replaces. The draft stays open, and locked.
func (d *localDraft) publish(_ context.Context, name string) error {
	directory := filepath.Dir(d.Name())
	target := filepath.Join(directory, name)
	if old, err := os.Stat(target); err == nil {
		_ = d.Chmod(old.Mode().Perm()) // Not every file system has permissions.
	}
	if err := d.Sync(); err != nil {
		return err
	}
	if err := os.Rename(d.Name(), target); err != nil {
		return err
	}
	d.published = true
	return objects.SyncDirectory(directory)
}

func (d *localDraft) Close() error {
	if !d.published {
		_ = os.Remove(d.Name()) // The next draft takes its place.
	}
	return d.File.Close()
}

// throughLink returns the file that a symbolic link leads to, so that replacing it keeps the link.
func throughLink(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// openLocked opens a file that no other sink has open.
func openLocked(path string, flags int) (*os.File, error) {
	f, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrNotExist) && flags&os.O_CREATE == 0 {
		return nil, tampered(path, "removed")
	}
	if err != nil {
		return nil, ioError(err)
	}
	// Any other failure means that the file system has no locks.
	taken := errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
	// Whoever held the lock may have published the file meanwhile.
	if _, err := statSame(f, path); taken || err != nil {
		f.Close()
		return nil, sqlerr.New(sqlerr.ObjectInUse, "another sink or program is writing to %q", path).WithHint("Give each sink its own file.")
	}
	return f, nil
}

// statSame describes an open file, unless a path no longer leads to it.
func statSame(f *os.File, path string) (fs.FileInfo, error) {
	opened, err := f.Stat()
	if err != nil {
		return nil, ioError(err)
	}
	named, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, tampered(path, "removed")
	case err == nil && !os.SameFile(opened, named):
		return nil, tampered(path, "replaced")
	}
	return opened, ioError(err)
}
