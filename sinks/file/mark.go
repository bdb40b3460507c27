package file

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mark is an appender's state, and is zero while the file is yet to be made or
// replaced. It is stored as a version byte and two little-endian uint64s.
type mark struct {
	length int64
	// fingerprint is the XXH3 of the first and the last fingerprintSpan bytes
	// before length.
	fingerprint uint64
}

const (
	markVersion     = 1
	fingerprintSpan = 4096
)

func (m mark) encode() []byte {
	state := binary.LittleEndian.AppendUint64([]byte{markVersion}, uint64(m.length))
	return binary.LittleEndian.AppendUint64(state, m.fingerprint)
}

func decodeMark(state []byte) (mark, error) {
	if len(state) != 17 || state[0] != markVersion {
		return mark{}, errState
	}
	return mark{int64(binary.LittleEndian.Uint64(state[1:])), binary.LittleEndian.Uint64(state[9:])}, nil
}

// firstMark returns how much of what is at the destination stays.
func firstMark(c *config) (mark, error) {
	info, err := os.Stat(c.Address)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return mark{}, nil
	case err != nil:
		return mark{}, ioError(err)
	case info.Size() > 0 && c.ifExists == "":
		return mark{}, errHoldsData(c.Address)
	}
	f, err := openLocked(c.Address, os.O_RDWR)
	if err != nil {
		return mark{}, err
	}
	defer f.Close()
	if c.ifExists == "replace" || info.Size() == 0 {
		return mark{}, nil
	}
	if err := c.format.check(c, f, info.Size()); err != nil {
		return mark{}, errCannotAppend(c.Address, err)
	}
	return markAt(f, info.Size())
}

func markAt(f *os.File, length int64) (mark, error) {
	var ends [2 * fingerprintSpan]byte
	span := min(length, fingerprintSpan)
	if _, err := f.ReadAt(ends[:span], 0); err != nil {
		return mark{}, ioError(err)
	}
	if _, err := f.ReadAt(ends[span:2*span], length-span); err != nil {
		return mark{}, ioError(err)
	}
	return mark{length, xxh3.Hash(ends[:2*span])}, nil
}

// verify checks that f still begins with what was committed.
func (m mark) verify(f *os.File, path string) error {
	info, err := f.Stat()
	if err != nil {
		return ioError(err)
	}
	if info.Size() < m.length {
		return tampered(path, "shortened")
	}
	found, err := markAt(f, m.length)
	if err == nil && found != m {
		return tampered(path, "replaced or edited")
	}
	return err
}

func tampered(path, how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the sink's file %q was %s by something else", path, how).
		WithHint("Put the file back, or drop the sink and create it again with if_exists = 'replace'.")
}
