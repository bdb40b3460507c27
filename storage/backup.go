package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2"

	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A backup is the line of FORMAT, and then checksummed records that each begin with their kind.
// It has Pebble's keys and not its files, so making one takes no room on the server's disk.
const (
	backupEntry = 'k' // uint32 length of a key, the key, its value
	backupFile  = 'f' // uint64 name of a file, its next bytes
	backupEnd   = 'z'
)

// Backup writes all that is committed at one moment, and returns the last epoch of it.
// Commits and checkpoints go on, but the space that they free stays taken until it returns.
func (s *Store) Backup(w io.Writer) (epoch int64, err error) {
	if s.temporary {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "a database without a data directory cannot be backed up")
	}
	snapshot, files := s.pin()
	defer func() {
		for _, f := range files {
			f.Release()
		}
		_ = snapshot.Close() // It never fails.
	}()
	if _, err := fmt.Fprintf(w, formatLine, FormatVersion); err != nil {
		return 0, err
	}
	var buffer []byte
	send := func(kind byte, parts ...[]byte) error {
		buffer = store.AppendRecord(buffer[:0], func(dst []byte) []byte {
			dst = append(dst, kind)
			for _, part := range parts {
				dst = append(dst, part...)
			}
			return dst
		})
		_, err := w.Write(buffer)
		return err
	}
	err = s.scanIn(snapshot, nil, nil, func(key, value []byte) error {
		switch {
		case bytes.Equal(key, tallyKey):
			return nil
		case bytes.Equal(key, lastEpochKey):
			epoch = int64(binary.BigEndian.Uint64(value))
		case key[0] == prefixFile:
			if err := files[binary.BigEndian.Uint64(key[1:])].readWhole(func(data []byte) error { return send(backupFile, key[1:], data) }); err != nil {
				return err
			}
		}
		return send(backupEntry, binary.BigEndian.AppendUint32(nil, uint32(len(key))), key, value)
	})
	if err != nil {
		return 0, err
	}
	return epoch, send(backupEnd)
}

// pin returns a snapshot, and a reference to every file that it names.
func (s *Store) pin() (*pebble.Snapshot, map[uint64]*file) {
	s.committing.Lock()
	defer s.committing.Unlock()
	s.kept.mutex.Lock()
	defer s.kept.mutex.Unlock()
	files := make(map[uint64]*file, len(s.kept.files))
	for name, f := range s.kept.files {
		f.Retain()
		files[name] = f.file
	}
	return s.db.NewSnapshot(), files
}

// readWhole lends visit a kept file that is not in Pebble, piece by piece, and then fails if it is damaged.
func (f *file) readWhole(visit func(data []byte) error) error {
	if !f.large {
		return nil
	}
	const piece = 256 << 10
	buffer, checksum := make([]byte, min(piece, f.Size())), uint32(0)
	for offset := int64(0); offset < f.Size(); offset += piece {
		data := buffer[:min(piece, f.Size()-offset)]
		if _, err := f.ReadAt(data, offset); err != nil {
			return err
		}
		checksum = crc32.Update(checksum, castagnoli, data)
		if err := visit(data); err != nil {
			return err
		}
	}
	if checksum != f.checksum {
		return damage("%s is damaged", f.path())
	}
	return nil
}
