package storage

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Restore makes a data directory of what Backup wrote. The directory must be new or empty,
// and is left so after an error. It cannot be opened before amend has made its commits.
func Restore(options Options, backup io.Reader, amend func(*Store) error) (err error) {
	s, r := newStore(options), bufio.NewReader(backup)
	if err := cmp.Or(checkEmpty(s.fs, s.dir), readBackupFormat(r)); err != nil {
		return err
	}
	lock, err := lockDirectory(s.fs, s.dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := checkEmpty(s.fs, s.dir); err != nil {
		return err
	}
	s.lock = io.NopCloser(nil)
	if err = s.markRestoring(); err == nil {
		err = s.open(options, true)
	}
	if err == nil {
		err = s.load(r)
	}
	if err == nil {
		err = amend(s)
	}
	if err = cmp.Or(err, s.Close(), s.Err()); err == nil {
		err = writeFormat(s.fs, s.dir)
	}
	if err != nil {
		for _, name := range slices.Concat([]string{formatFile}, unfinishedNames) {
			if s.fs.RemoveAll(s.fs.PathJoin(s.dir, name)) != nil {
				return err
			}
		}
	}
	return cmp.Or(err, s.fs.Remove(s.fs.PathJoin(s.dir, restoringFile)), syncDirectory(s.fs, s.dir))
}

func checkEmpty(files FS, dir string) error {
	names, err := files.List(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	if slices.ContainsFunc(names, func(name string) bool { return name != lockFile && name != "lost+found" }) {
		return sqlerr.New(sqlerr.DuplicateFile, "%s is not empty", dir).WithHint("A restore replaces nothing. Give --data a new or empty directory.")
	}
	return nil
}

func (s *Store) markRestoring() error {
	mark, err := s.fs.Create(s.fs.PathJoin(s.dir, restoringFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return diskError("write to the data directory", err)
	}
	return cmp.Or(mark.Close(), syncDirectory(s.fs, s.dir))
}

var errDamagedBackup = sqlerr.New(sqlerr.DataCorrupted, "the backup is damaged or cut short").WithHint("Restore another one.")

func readBackupFormat(r *bufio.Reader) error {
	line, err := r.ReadSlice('\n')
	if err != nil {
		return backupError(err)
	}
	var version int
	if _, err := fmt.Sscanf(string(line), formatLine, &version); err != nil {
		return errDamagedBackup
	}
	if version > FormatVersion {
		return fmt.Errorf("the backup has format version %d, and this Freshet reads versions up to %d: use a newer Freshet", version, FormatVersion)
	}
	return nil
}

func backupError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, bufio.ErrBufferFull) {
		return errDamagedBackup
	}
	return err
}

// readBackupRecord takes memory only as bytes arrive, whatever length a record claims.
func readBackupRecord(r io.Reader, buffer *bytes.Buffer) (kind byte, payload []byte, err error) {
	var header [8]byte
	if _, err = io.ReadFull(r, header[:]); err == nil {
		buffer.Reset()
		_, err = io.CopyN(buffer, r, int64(binary.LittleEndian.Uint32(header[:])))
	}
	if err != nil {
		return 0, nil, backupError(err)
	}
	if buffer.Len() == 0 || crc32.Checksum(buffer.Bytes(), castagnoli) != binary.LittleEndian.Uint32(header[4:]) {
		return 0, nil, errDamagedBackup
	}
	return buffer.Bytes()[0], buffer.Bytes()[1:], nil
}

// load writes a backup's records to an empty store, and reads the files back.
func (s *Store) load(r io.Reader) error {
	l := loader{store: s, batch: s.db.NewBatch()}
	defer l.close()
	var buffer bytes.Buffer
	for kind := byte(0); kind != backupEnd; {
		var payload []byte
		var err error
		switch kind, payload, err = readBackupRecord(r, &buffer); {
		case err != nil:
		case kind == backupEntry && len(payload) >= 4 && int(binary.BigEndian.Uint32(payload)) <= len(payload)-4:
			end := 4 + binary.BigEndian.Uint32(payload)
			err = l.set(payload[4:end], payload[end:])
		case kind == backupFile && len(payload) >= 8:
			err = l.append(binary.BigEndian.Uint64(payload), payload[8:])
		case kind == backupEnd:
			err = cmp.Or(l.finishFile(), l.flush())
		default:
			err = errDamagedBackup
		}
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(syncDirectory(s.fs, s.fs.PathJoin(s.dir, filesDirectory)), s.loadCheckpoint(), s.loadFiles()); err != nil {
		return err
	}
	for _, f := range s.kept.files {
		if err := f.readWhole(func([]byte) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

type loader struct {
	store *Store
	batch *pebble.Batch
	// file is the one being written, or nil.
	file vfs.File
	name uint64
}

func (l *loader) set(key, value []byte) error {
	const batchBytes = 1 << 20
	if err := l.batch.Set(key, value, nil); err != nil || l.batch.Len() < batchBytes {
		return err
	}
	return l.flush()
}

// flush commits as any write does, so that the tally covers what is restored.
func (l *loader) flush() error {
	w := write{store: l.store, batch: l.batch}
	l.batch = l.store.db.NewBatch()
	return w.commit()
}

func (l *loader) append(name uint64, data []byte) (err error) {
	if l.file == nil || name != l.name {
		if err := l.finishFile(); err != nil {
			return err
		}
		created, err := l.store.fs.Create((&file{store: l.store, name: name}).path(), vfs.WriteCategoryUnspecified)
		if err != nil {
			return diskError("create a file", err)
		}
		l.file, l.name = created, name
	}
	if _, err := l.file.Write(data); err != nil {
		return diskError("write a file", err)
	}
	return nil
}

func (l *loader) finishFile() error {
	if l.file == nil {
		return nil
	}
	err := cmp.Or(l.file.Sync(), l.file.Close())
	if l.file = nil; err != nil {
		return diskError("write a file", err)
	}
	return nil
}

func (l *loader) close() {
	if _ = l.batch.Close(); l.file != nil {
		_ = l.file.Close() // The restore has failed already.
	}
}
