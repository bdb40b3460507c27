package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the version of the data directory that this build writes.
const FormatVersion = 2

const (
	formatFile      = "FORMAT"
	formatDraftFile = "FORMAT.new"
	formatLine      = "freshet data format %d\n"
	lockFile        = "LOCK"
	pebbleDirectory = "store"
	filesDirectory  = "files"
)

// claimDirectory creates or checks a data directory, and locks it. One that is
// not Freshet's, or is of a newer format, is left untouched.
func claimDirectory(files vfs.FS, dir string) (io.Closer, error) {
	if _, err := checkFormat(files, dir); err != nil {
		return nil, err
	}
	if err := makeDirectory(files, dir); err != nil {
		return nil, fmt.Errorf("cannot create the data directory: %w", err)
	}
	if err := makePrivate(files, dir); err != nil {
		return nil, err
	}
	lock, err := awaitLock(files, files.PathJoin(dir, lockFile))
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("cannot write to the data directory: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s is in use: stop the other Freshet, or choose another directory with --data (%w)", dir, err)
	}
	// An earlier format is a part of this one, and only has to be closed to earlier builds.
	version, err := checkFormat(files, dir)
	if err == nil && version < FormatVersion {
		err = writeFormat(files, dir)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// makePrivate closes a directory, which holds verifiers and secrets, to all but its owner.
func makePrivate(files vfs.FS, dir string) error {
	info, err := files.Stat(dir)
	if err != nil || files != vfs.Default || info.Mode().Perm()&0o077 == 0 {
		return err
	}
	if err := os.Chmod(dir, info.Mode().Perm()&0o700); err != nil {
		return fmt.Errorf("cannot make the data directory private: give --data a directory that this user owns, such as a new one inside it (%w)", err)
	}
	return nil
}

// awaitLock tries for a while, since a server that has just been killed holds
// its lock until the system has freed its memory.
func awaitLock(files vfs.FS, path string) (io.Closer, error) {
	const patience, pause = 3 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		lock, err := files.Lock(path)
		if err == nil || errors.Is(err, fs.ErrPermission) || time.Now().After(deadline) {
			return lock, err
		}
	}
}

// checkFormat returns the version of a directory, or zero for a new one.
func checkFormat(files vfs.FS, dir string) (version int, err error) {
	names, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, fmt.Errorf("cannot read the data directory: %w", err)
	}
	if !slices.Contains(names, formatFile) {
		names = slices.DeleteFunc(names, func(name string) bool {
			return name == lockFile || name == formatDraftFile || name == "lost+found"
		})
		if len(names) > 0 {
			return 0, fmt.Errorf("%s holds other files and is not a Freshet data directory: give --data a new or empty directory", dir)
		}
		return 0, nil
	}
	file, err := files.Open(files.PathJoin(dir, formatFile))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(file, formatLine, &version); err != nil {
		return 0, fmt.Errorf("the %s file in %s is damaged or not Freshet's: %w", formatFile, dir, err)
	}
	if version < 1 || version > FormatVersion {
		return 0, fmt.Errorf("data directory %s has format version %d, and this Freshet reads versions up to %d: use a newer Freshet", dir, version, FormatVersion)
	}
	return version, nil
}

// makeDirectory creates a directory, and any above it, so that they survive a crash.
func makeDirectory(files vfs.FS, dir string) error {
	if _, err := files.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := files.PathDir(dir)
	if parent != dir {
		if err := makeDirectory(files, parent); err != nil {
			return err
		}
	}
	if err := files.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDirectory(files, parent)
}

func writeFormat(files vfs.FS, dir string) error {
	draft := files.PathJoin(dir, formatDraftFile)
	file, err := files.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, FormatVersion)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := files.Rename(draft, files.PathJoin(dir, formatFile)); err != nil {
		return err
	}
	return syncDirectory(files, dir)
}

func syncDirectory(files vfs.FS, dir string) error {
	file, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
