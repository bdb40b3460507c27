package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
}

func stampOf(s *unix.Stat_t) stamp {
	return stamp{Inode: s.Ino, Size: s.Size, Modified: s.Mtim.Nano(), Changed: s.Ctim.Nano()}
}

func isRegular(s *unix.Stat_t) bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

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
	var s unix.Stat_t
	err := unix.Stat(path, &s)
	for errors.Is(err, unix.EINTR) {
		err = unix.Stat(path, &s)
	}
	if err != nil && !isGone(err) {
		return stamp{}, false, ioError(&fs.PathError{Op: "stat", Path: path, Err: err})
	}
	return stampOf(&s), err == nil && isRegular(&s), nil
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

// list returns the files that match. It calls enter before it reads a
// directory, and does not follow links to directories below the root.
func (p pattern) list(ctx context.Context, enter func(directory string)) (map[string]stamp, error) {
	found := map[string]stamp{}
	add := func(path string) error {
		s, regular, err := statFile(path)
		if regular {
			found[path] = s
		}
		return err
	}
	if len(p.segments) == 1 && isLiteral(p.segments[0]) {
		enter(p.root)
		if err := add(filepath.Join(p.root, unescapeGlob(p.segments[0]))); err != nil {
			return nil, err
		}
		return found, p.checkRoot()
	}
	for pending := []string{p.root}; len(pending) > 0; pending = pending[1:] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		enter(pending[0])
		entries, err := os.ReadDir(pending[0])
		if err != nil && !isGone(err) {
			return nil, ioError(err)
		}
		for _, entry := range entries {
			switch path := filepath.Join(pending[0], entry.Name()); {
			case entry.IsDir() && entry.Name() != "lost+found" && p.leadsInto(path):
				pending = append(pending, path)
			case !entry.IsDir() && p.matches(path):
				if err := add(path); err != nil {
					return nil, err
				}
			}
		}
	}
	return found, p.checkRoot()
}

// otherName returns the name that an inode has in path's directory, if it is
// not at path, or "".
func otherName(path string, inode uint64) string {
	directory, own := filepath.Split(path)
	// A directory that cannot be read shows no other name.
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		// Rotation and backups derive the new name from the old.
		if name := entry.Name(); name != own && sharesStem(name, own) {
			if s, regular, _ := statFile(directory + name); regular && s.Inode == inode {
				return name
			}
		}
	}
	return ""
}

func sharesStem(name, own string) bool {
	return strings.Contains(name, strings.TrimSuffix(own, filepath.Ext(own)))
}
