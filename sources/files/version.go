package files

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"
)

// snapshotBytes is the size up to which a file is read at once, so that what is
// decoded is known to be one version before any of it is used.
const snapshotBytes = 1 << 20

// errChanged says that a file was rewritten while it was being read.
var errChanged = errors.New("the file changed while it was read")

// version is an open file as of one stamp. It hashes the bytes that are read,
// as far as they are read without a gap.
type version struct {
	file   *os.File
	stamp  stamp
	opened time.Time
	input  io.ReaderAt
	hasher xxh3.Hasher
	hashed int64
}

func openVersion(path string) (*version, error) {
	// Without O_NONBLOCK, a pipe put in the file's place would hang the source.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	v := &version{file: f, opened: time.Now(), input: f}
	if v.stamp, err = v.restat(); err != nil {
		f.Close()
		return nil, err
	}
	return v, nil
}

func (v *version) restat() (stamp, error) {
	var s unix.Stat_t
	if err := unix.Fstat(int(v.file.Fd()), &s); err != nil {
		return stamp{}, stall{ioError(err)}
	}
	if !isRegular(&s) {
		return stamp{}, os.ErrNotExist
	}
	return stampOf(&s), nil
}

func (v *version) snapshot() error {
	if v.stamp.Size > snapshotBytes {
		return nil
	}
	contents := make([]byte, v.stamp.Size)
	if err := v.readFull(contents, 0); err != nil {
		return err
	}
	v.input = bytes.NewReader(contents)
	return nil
}

func (v *version) readFull(p []byte, offset int64) error {
	n, err := v.input.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return errChanged
	}
	return stall{ioError(err)}
}

// ReadAt reads within the stamp's size.
func (v *version) ReadAt(p []byte, offset int64) (int, error) {
	if err := v.readFull(p, offset); err != nil {
		return 0, err
	}
	if end := offset + int64(len(p)); offset <= v.hashed && v.hashed < end {
		_, _ = v.hasher.Write(p[v.hashed-offset:]) // It never fails.
		v.hashed = end
	}
	return len(p), nil
}

// beginsWith reports whether the first length bytes have a hash. If they do
// not, nothing counts as read.
func (v *version) beginsWith(length int64, hash uint64) (bool, error) {
	v.hasher.Reset()
	v.hashed = 0
	if length == 0 || length > v.stamp.Size {
		return length == 0, nil
	}
	buffer := make([]byte, min(length, 128<<10))
	for v.hashed < length {
		if _, err := v.ReadAt(buffer[:min(int64(len(buffer)), length-v.hashed)], v.hashed); err != nil {
			return false, err
		}
	}
	if v.hasher.Sum64() == hash {
		return true, nil
	}
	v.hasher.Reset()
	v.hashed = 0
	return false, nil
}

// confirm returns errChanged unless the file still begins with what was read.
// A file that has only grown passes.
func (v *version) confirm() error {
	now, err := v.restat()
	if err != nil || now == v.stamp {
		return err
	}
	again := &version{stamp: now, input: v.file}
	intact, err := again.beginsWith(v.hashed, v.hasher.Sum64())
	if err == nil && (!intact || now.Size < v.stamp.Size) {
		return errChanged
	}
	return err
}
