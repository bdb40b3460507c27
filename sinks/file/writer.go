package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// flushBytes is how much output is gathered before it is written.
const flushBytes = 256 << 10

type writer struct {
	file    *os.File
	encoder encoder
	// pending holds whole lines, so the file ends with one between writes.
	pending   []byte
	length    int64
	committed mark
}

// Open implements sinks.Connector.
func (Connector) Open(_ context.Context, def sinks.Definition, state []byte) (sinks.Writer, error) {
	if err := checkDefinition(def); err != nil {
		return nil, err
	}
	committed, err := decodeMark(state)
	if err != nil {
		return nil, err
	}
	flags := os.O_RDWR | os.O_APPEND
	if committed.length == 0 {
		flags |= os.O_CREATE
		if err := makeDirectory(filepath.Dir(def.Address)); err != nil {
			return nil, ioError(err)
		}
	}
	f, err := openLocked(def.Address, flags)
	if err != nil {
		return nil, err
	}
	w := &writer{file: f, encoder: encoders[def.Format](def), length: committed.length, committed: committed}
	if err := w.rewind(); err != nil {
		f.Close()
		return nil, err
	}
	return w, nil
}

// openLocked opens a file that no other sink has open.
func openLocked(path string, flags int) (*os.File, error) {
	f, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrNotExist) && flags&os.O_CREATE == 0 {
		return nil, tampered(path, "removed")
	}
	if err != nil {
		return nil, ioError(err)
	}
	// Any other failure means that the file system has no locks.
	if errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		f.Close()
		return nil, sqlerr.New(sqlerr.ObjectInUse, "another sink or program is writing to %q", path).
			WithHint("Give each sink its own file.")
	}
	return f, nil
}

// makeDirectory creates a directory and its parents durably.
func makeDirectory(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDirectory(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return err
	}
	return syncParent(path)
}

func syncParent(path string) error {
	parent, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

// rewind drops what follows the committed length, and begins an empty file.
func (w *writer) rewind() error {
	if err := w.committed.verify(w.file); err != nil {
		return err
	}
	if err := w.file.Truncate(w.length); err != nil || w.length > 0 {
		return ioError(err)
	}
	if err := syncParent(w.file.Name()); err != nil {
		return ioError(err)
	}
	w.pending = w.encoder.appendHeader(w.pending)
	return w.flush()
}

func (w *writer) Write(epoch int64, b *batch.Batch) error {
	for row := range b.Diffs {
		w.pending = w.encoder.appendRow(w.pending, epoch, b, row)
		if len(w.pending) >= flushBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// flush writes the pending lines, unless the file is no longer as it was left.
func (w *writer) flush() error {
	opened, err := w.file.Stat()
	if err != nil {
		return ioError(err)
	}
	named, err := os.Stat(w.file.Name())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return tampered(w.file.Name(), "removed")
	case err != nil:
		return ioError(err)
	case !os.SameFile(opened, named):
		return tampered(w.file.Name(), "replaced")
	case opened.Size() < w.length:
		return tampered(w.file.Name(), "shortened")
	case opened.Size() > w.length:
		return tampered(w.file.Name(), "added to")
	}
	n, err := w.file.Write(w.pending)
	w.length += int64(n)
	w.pending = w.pending[:0]
	return ioError(err)
}

func (w *writer) Commit() ([]byte, error) {
	if err := w.committed.verify(w.file); err != nil {
		return nil, err
	}
	if err := w.flush(); err != nil {
		return nil, err
	}
	if err := w.file.Sync(); err != nil {
		return nil, ioError(err)
	}
	committed, err := markAt(w.file, w.length)
	if err != nil {
		return nil, err
	}
	w.committed = committed
	return committed.encode(), nil
}

func (w *writer) Close() error { return ioError(w.file.Close()) }
