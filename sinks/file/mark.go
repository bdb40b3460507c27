package file

import (
	"encoding/binary"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mark is the sink's state. It is stored as a version byte and two
// little-endian uint64s.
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
		return mark{}, sqlerr.New(sqlerr.DataCorrupted, "the sink's stored state is damaged or from a newer version")
	}
	return mark{int64(binary.LittleEndian.Uint64(state[1:])), binary.LittleEndian.Uint64(state[9:])}, nil
}

func markAt(f *os.File, length int64) (mark, error) {
	if length == 0 {
		return mark{}, nil
	}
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
func (m mark) verify(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return ioError(err)
	}
	if info.Size() < m.length {
		return tampered(f.Name(), "shortened")
	}
	found, err := markAt(f, m.length)
	if err == nil && found != m {
		return tampered(f.Name(), "replaced or edited")
	}
	return err
}

func tampered(path, how string) error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the sink's file %q was %s by something else", path, how).
		WithHint("Put the file back, or drop the sink and create it again with if_exists = 'replace'.")
}
