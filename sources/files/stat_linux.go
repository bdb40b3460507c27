package files

import (
	"errors"

	"golang.org/x/sys/unix"
)

// stat describes the file at a path, through links, or with an empty path the open file fd.
func stat(fd int, path string) (_ stamp, regular bool, err error) {
	var s unix.Statx_t
	err = unix.Statx(fd, path, unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &s)
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) {
		// Old kernels and some sandboxes lack statx.
		return statPortably(fd, path)
	}
	nanos := func(t unix.StatxTimestamp) int64 { return t.Sec*1e9 + int64(t.Nsec) }
	found := stamp{Inode: s.Ino, Size: int64(s.Size), Modified: nanos(s.Mtime), Changed: nanos(s.Ctime)}
	if s.Mask&unix.STATX_BTIME != 0 {
		found.Born = nanos(s.Btime)
	}
	return found, err == nil && s.Mode&unix.S_IFMT == unix.S_IFREG, err
}
