package storage

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// FormatVersion is the version of the data directory that this build writes.
const FormatVersion = 2

const (
	formatFile       = "FORMAT"
	draftSuffix      = ".new"
	formatLine       = "freshet data format %d\n"
	lockFile         = "LOCK"
	pebbleDirectory  = "store"
	filesDirectory   = "files"
	witnessFile      = "COMMITS"
	ballastDirectory = "ballast"
	// restoringFile is there until a restore has finished.
	restoringFile = "RESTORING"
)

// claimDirectory creates or checks a data directory, and locks it. One that is
// not Freshet's, or is of a newer format, is left untouched.
func claimDirectory(files vfs.FS, dir string) (lock io.Closer, isNew bool, err error) {
	if _, err := checkFormat(files, dir); err != nil {
		return nil, false, err
	}
	if lock, err = lockDirectory(files, dir); err != nil {
		return nil, false, err
	}
	version, err := checkFormat(files, dir)
	switch {
	case err != nil:
	case version == 0:
		err = beginDirectory(files, dir)
	case version < FormatVersion:
		// An earlier format is a part of this one, and only has to be closed to earlier builds.
		err = writeFormat(files, dir)
	}
	if err != nil {
		return nil, false, errors.Join(err, lock.Close())
	}
	return lock, version == 0, nil
}

func lockDirectory(files vfs.FS, dir string) (io.Closer, error) {
	if err := makeDirectory(files, dir); err != nil {
		return nil, fmt.Errorf("cannot create the data directory: %w", err)
	}
	if err := makePrivate(files, dir); err != nil {
		return nil, err
	}
	lock, err := awaitLock(files, files.PathJoin(dir, lockFile))
	if cannotWrite(err) {
		return nil, fmt.Errorf("cannot write to the data directory: %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s is in use: stop the other Freshet, or choose another directory with --data (%w)", dir, err)
	}
	return lock, nil
}

func cannotWrite(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || isFull(err)
}

// beginDirectory marks a directory as being made, with a draft of its FORMAT, and
// clears away what an earlier attempt left. That never took a commit.
func beginDirectory(files vfs.FS, dir string) error {
	draft, err := files.OpenReadWrite(files.PathJoin(dir, formatFile+draftSuffix), vfs.WriteCategoryUnspecified)
	if err != nil {
		return fmt.Errorf("cannot write to the data directory: %w", err)
	}
	if err := errors.Join(draft.Close(), files.RemoveAll(files.PathJoin(dir, pebbleDirectory)), syncDirectory(files, dir)); err != nil {
		return err
	}
	// Whoever made the directory may not have synced its name.
	if err := syncDirectory(files, files.PathDir(dir)); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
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
		if err == nil || cannotWrite(err) || time.Now().After(deadline) {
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
	if slices.Contains(names, restoringFile) {
		return 0, fmt.Errorf("%s holds a restore that has not finished: unless that is still running, remove the directory and restore again", dir)
	}
	if !slices.Contains(names, formatFile) {
		return 0, checkUnused(dir, names)
	}
	file, err := files.Open(files.PathJoin(dir, formatFile))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := fmt.Fscanf(file, formatLine, &version); err != nil {
		return 0, fmt.Errorf("the %s file in %s is damaged or not Freshet's: put it back, or restore a backup (%w)", formatFile, dir, err)
	}
	if version < 1 || version > FormatVersion {
		return 0, fmt.Errorf("data directory %s has format version %d, and this Freshet reads versions up to %d: use a newer Freshet", dir, version, FormatVersion)
	}
	return version, nil
}

// unfinishedNames are what a directory may have while it is being made.
var unfinishedNames = []string{formatFile + draftSuffix, pebbleDirectory, filesDirectory, ballastDirectory, witnessFile, witnessFile + draftSuffix}

// checkUnused fails unless a directory without a FORMAT is empty, or was still being made.
func checkUnused(dir string, names []string) error {
	own := []string{lockFile, "lost+found"}
	if slices.Contains(names, formatFile+draftSuffix) {
		own = append(own, unfinishedNames...)
	} else if slices.Contains(names, pebbleDirectory) && slices.Contains(names, witnessFile) {
		return damage("the %s file in %s is missing", formatFile, dir)
	}
	if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(own, name) }) {
		return fmt.Errorf("%s holds other files and is not a Freshet data directory: give --data a new or empty directory", dir)
	}
	return nil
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
	return replaceFile(files, dir, formatFile, fmt.Appendf(nil, formatLine, FormatVersion))
}

// replaceFile writes a small file, at once and durably. It writes over a draft that is there, which so never goes missing.
func replaceFile(files vfs.FS, dir, name string, contents []byte) error {
	draft := files.PathJoin(dir, name+draftSuffix)
	file, err := files.OpenReadWrite(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(contents, 0)
	if err := errors.Join(err, file.Sync(), file.Close(), syncDirectory(files, dir)); err != nil {
		return err
	}
	if err := files.Rename(draft, files.PathJoin(dir, name)); err != nil {
		return err
	}
	return syncDirectory(files, dir)
}

func readSmallFile(files vfs.FS, path string) ([]byte, error) {
	file, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, 1<<10))
}

func syncDirectory(files vfs.FS, dir string) error {
	file, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
