package file

import (
	"context"
	"os"
	"path/filepath"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sinks"
)

// appender adds lines to a local file. Opening it cuts the file back to its mark,
// so no change is written twice. A new file is a draft until the first commit.
type appender struct {
	envelope
	encoder   encoder
	out       tail
	committed mark
	// draft is nil once the file has its name, which is target.
	draft  *localDraft
	target string
}

// tail writes to the end of a file, unless the file is no longer as it was left.
type tail struct {
	file   *os.File
	path   string
	length int64
}

func (t *tail) check() error {
	info, err := statSame(t.file, t.path)
	switch {
	case err != nil:
		return err
	case info.Size() < t.length:
		return tampered(t.path, "shortened")
	case info.Size() > t.length:
		return tampered(t.path, "added to")
	}
	return nil
}

func (t *tail) Write(p []byte) (int, error) {
	if err := t.check(); err != nil {
		return 0, err
	}
	n, err := t.file.Write(p)
	t.length += int64(n)
	return n, ioError(err)
}

func openAppender(c *config, state []byte) (sinks.Writer, error) {
	committed, err := decodeMark(state)
	if err != nil {
		return nil, err
	}
	a := &appender{envelope: newEnvelope(c), committed: committed, target: throughLink(c.Address)}
	a.encoder = c.format.open(c, &a.out, committed != mark{})
	if committed == (mark{}) {
		if a.draft, err = newLocalDraft(a.target); err != nil {
			return nil, err
		}
		a.out = tail{file: a.draft.File, path: a.draft.Name()}
		return a, nil
	}
	f, err := openLocked(c.Address, os.O_RDWR|os.O_APPEND)
	if err != nil {
		return nil, err
	}
	if err = committed.verify(f, c.Address); err == nil {
		err = f.Truncate(committed.length)
	}
	if err != nil {
		f.Close()
		return nil, ioError(err)
	}
	a.out = tail{f, c.Address, committed.length}
	return a, nil
}

func (a *appender) Write(epoch int64, b *batch.Batch) error { return a.wrap(epoch, b, a.encoder.Write) }

func (a *appender) Commit() ([]byte, error) {
	if a.draft == nil {
		if err := a.committed.verify(a.out.file, a.out.path); err != nil {
			return nil, err
		}
	}
	if err := a.encoder.Close(); err != nil {
		return nil, err
	}
	if err := a.makeDurable(); err != nil {
		return nil, ioError(err)
	}
	committed, err := markAt(a.out.file, a.out.length)
	if err != nil {
		return nil, err
	}
	a.committed = committed
	return committed.encode(), nil
}

func (a *appender) makeDurable() error {
	if a.draft == nil {
		return a.out.file.Sync()
	}
	err := a.draft.publish(context.Background(), filepath.Base(a.target))
	if err == nil {
		a.draft, a.out.path = nil, a.target
	}
	return err
}

// Close takes back what is not committed, since a run that has failed is not opened again.
func (a *appender) Close() error {
	if a.draft != nil {
		return ioError(a.draft.Close())
	}
	if a.out.length > a.committed.length && a.out.check() == nil {
		_ = a.out.file.Truncate(a.committed.length) // Opening does the same.
	}
	return ioError(a.out.file.Close())
}
