package storage

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble takes a log or a manifest that is cut short, or damaged near its end, for
// what a crash leaves, and does not miss a log that has gone. So commits are
// numbered. Each adds itself to a tally in Pebble, which shows one that is missing
// from among the others, and is then noted in a file, which shows the loss of the last.

// tally is a number of commits, and the highest number among them.
type tally struct{ count, last uint64 }

func (t *tally) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, t.count), t.last)
}

// tallyMerger has the name of Pebble's own, which format 1 recorded and never used.
var tallyMerger = &pebble.Merger{Name: pebble.DefaultMerger.Name, Merge: func(_, value []byte) (pebble.ValueMerger, error) {
	t := &tally{}
	return t, t.MergeNewer(value)
}}

func (t *tally) MergeNewer(value []byte) error {
	if len(value) != 16 {
		return damage("the tally of commits is damaged")
	}
	t.count, t.last = t.count+binary.BigEndian.Uint64(value), max(t.last, binary.BigEndian.Uint64(value[8:]))
	return nil
}

func (t *tally) MergeOlder(value []byte) error          { return t.MergeNewer(value) }
func (t *tally) Finish(bool) ([]byte, io.Closer, error) { return t.encode(), nil, nil }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// The witness is a uint64 and its CRC-32C. It is written after the commit's sync and
// needs none of its own: after a loss of power it is behind, and never ahead.
const witnessSize = 12

func encodeWitness(commits uint64) []byte {
	number := binary.BigEndian.AppendUint64(make([]byte, 0, witnessSize), commits)
	return binary.BigEndian.AppendUint32(number, crc32.Checksum(number, castagnoli))
}

// readWitness returns zero if there is none.
func (s *Store) readWitness() (commits uint64, err error) {
	path := s.fs.PathJoin(s.dir, witnessFile)
	contents, err := readSmallFile(s.fs, path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, diskError("read "+path, err)
	}
	if len(contents) != witnessSize || string(contents) != string(encodeWitness(binary.BigEndian.Uint64(contents))) {
		return 0, damage("%s is damaged", path).WithHint("Check the disk. The file only serves to detect lost commits: remove it to open the directory.")
	}
	return binary.BigEndian.Uint64(contents), nil
}

// openWitness makes a new one whole before it has its name. Writing over it then takes no room.
func (s *Store) openWitness(disk *shield) error {
	path := s.fs.PathJoin(s.dir, witnessFile)
	disk.change(func() error {
		_, err := s.fs.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = replaceFile(s.fs, s.dir, witnessFile, encodeWitness(0))
		}
		if err != nil {
			return err
		}
		opened, err := s.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
		if err == nil {
			s.witness = opened
		}
		return err
	})
	return s.Err()
}

// noteCommit leaves the witness behind if it cannot be written, which does no harm.
func (s *Store) noteCommit() {
	if s.witness != nil {
		_, _ = s.witness.WriteAt(encodeWitness(s.commits), 0)
	}
}
