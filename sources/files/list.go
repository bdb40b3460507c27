package files

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// stamp is what the file system says about a file. Times are nanoseconds since
// 1970. It is stored on disk.
type stamp struct {
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	// Changed is the time of the inode's last change, which no program can set.
	Changed int64 `json:"changed"`
	// Born is when the file was made, or 0 where that is not known.
	Born int64 `json:"born,omitempty"`
	// Tag stands in for Inode and Changed in a bucket.
	Tag string `json:"tag,omitempty"`
}

// isOf reports whether two stamps are of one file. A new file may get a deleted one's inode.
func (s stamp) isOf(other stamp) bool {
	return s.Inode == other.Inode && (s.Born == other.Born || s.Born == 0 || other.Born == 0)
}

func statPortably(fd int, path string) (_ stamp, regular bool, err error) {
	var s unix.Stat_t
	if path == "" {
		err = unix.Fstat(fd, &s)
	} else {
		err = unix.Stat(path, &s)
	}
	return stamp{Inode: s.Ino, Size: s.Size, Modified: s.Mtim.Nano(), Changed: s.Ctim.Nano()}, err == nil && s.Mode&unix.S_IFMT == unix.S_IFREG, err
}

// outlasts reports whether any change after a moment must give another stamp,
// which it need not within one tick of the file system's clock.
func (s stamp) outlasts(moment time.Time) bool {
	tick := 25 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return moment.Sub(time.Unix(0, s.Changed)) > tick
}

func isGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP)
}

// statFile follows links, and reports whether path is a regular file.
func statFile(path string) (stamp, bool, error) {
	found, regular, err := stat(unix.AT_FDCWD, path)
	for errors.Is(err, unix.EINTR) {
		found, regular, err = stat(unix.AT_FDCWD, path)
	}
	if err != nil && !isGone(err) {
		return stamp{}, false, ioError(&fs.PathError{Op: "stat", Path: path, Err: err})
	}
	return found, regular, nil
}

func (p pattern) checkRoot() error {
	info, err := os.Stat(p.root)
	switch {
	case isGone(err) || err == nil && !info.IsDir():
		return sqlerr.New(sqlerr.UndefinedFile, "there is no directory %q", p.root)
	case err != nil:
		return ioError(err)
	}
	return nil
}

// device names the file system of a local root, and is otherwise empty.
func (p pattern) device() string {
	var s unix.Stat_t
	if p.isRemote() || unix.Stat(p.root, &s) != nil {
		return ""
	}
	return fmt.Sprint(s.Dev)
}

// list does not follow links to directories below the root.
func (p pattern) list(ctx context.Context, enter func(directory string)) (map[string]stamp, error) {
	found := map[string]stamp{}
	if p.namesOneFile() {
		enter(p.root)
		if err := addIfFile(found, filepath.Join(p.root, p.fixedPrefix())); err != nil {
			return nil, err
		}
		return found, p.checkRoot()
	}
	return found, p.listBelow(ctx, p.root, enter, found)
}

// listBelow adds the files that match in a directory, at any depth.
func (p pattern) listBelow(ctx context.Context, top string, enter func(directory string), found map[string]stamp) error {
	for pending := []string{top}; len(pending) > 0; pending = pending[1:] {
		if err := ctx.Err(); err != nil {
			return err
		}
		enter(pending[0])
		entries, err := os.ReadDir(pending[0])
		if err != nil && !isGone(err) {
			return ioError(err)
		}
		for _, entry := range entries {
			switch path := filepath.Join(pending[0], entry.Name()); {
			case entry.IsDir() && entry.Name() != "lost+found" && p.leadsInto(path):
				pending = append(pending, path)
			case !entry.IsDir() && p.matches(path):
				if err := addIfFile(found, path); err != nil {
					return err
				}
			}
		}
	}
	return p.checkRoot()
}

func addIfFile(found map[string]stamp, path string) error {
	s, regular, err := statFile(path)
	if regular {
		found[path] = s
	}
	return err
}
