package files

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// snapshotBytes is the size up to which a file is read at once, so that what is
// decoded is known to be one version before any of it is used.
const snapshotBytes = 1 << 20

// errChanged says that a file was rewritten while it was being read.
var errChanged = errors.New("the file changed while it was read")

// version is an open file as of one stamp. No byte is handed out before it has
// been hashed, so rows are never older than their fingerprint.
type version struct {
	io.Closer
	// file is nil for an object in a bucket, which cannot change.
	file   *os.File
	stamp  stamp
	opened time.Time
	input  io.ReaderAt

	// hashing guards the fields below, since a decoder reads on several goroutines.
	hashing sync.Mutex
	hasher  hasher
	// failure is the first error of a read, which a decoder may have taken for damage.
	failure error
}

func openVersion(path string) (*version, error) {
	// Without O_NONBLOCK, a pipe put in the file's place would hang the source.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	v := &version{Closer: f, file: f, opened: time.Now(), input: f}
	if v.stamp, err = v.restat(); err != nil {
		f.Close()
		return nil, err
	}
	return v, nil
}

func (v *version) restat() (stamp, error) {
	if v.file == nil {
		return v.stamp, nil
	}
	found, regular, err := stat(int(v.file.Fd()), "")
	if err != nil {
		return stamp{}, stall{ioError(err)}
	}
	if !regular {
		return stamp{}, os.ErrNotExist
	}
	return found, nil
}

func (v *version) snapshot() error {
	if v.stamp.Size > snapshotBytes || v.file == nil {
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

// ReadAt ends at the stamp's size.
func (v *version) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 || offset >= v.stamp.Size {
		return 0, io.EOF
	}
	n = int(min(int64(len(p)), v.stamp.Size-offset))
	if err = v.readHashed(p[:n], offset); err != nil {
		v.hashing.Lock()
		defer v.hashing.Unlock()
		v.failure = err
		return 0, err
	}
	if n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (v *version) readHashed(p []byte, offset int64) error {
	v.hashing.Lock()
	if offset+int64(len(p)) <= v.hasher.length {
		v.hashing.Unlock()
		return v.readFull(p, offset)
	}
	defer v.hashing.Unlock()
	err := v.hashUpTo(offset)
	if err == nil {
		err = v.readFull(p, offset)
	}
	if err == nil {
		v.hasher.write(p[v.hasher.length-offset:])
	}
	return err
}

func (v *version) readFailure() error {
	v.hashing.Lock()
	defer v.hashing.Unlock()
	return v.failure
}

// confirm returns errChanged unless the file still begins with what was read.
// A file that has only grown passes.
func (v *version) confirm() error {
	now, err := v.restat()
	if err != nil || now == v.stamp {
		return err
	}
	read, err := v.fingerprint()
	if err != nil {
		return err
	}
	again := &version{stamp: now, input: v.file}
	intact, err := again.beginsWith(read)
	if err == nil && (!intact || now.Size < v.stamp.Size) {
		return errChanged
	}
	return err
}
