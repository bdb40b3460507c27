package storage

import (
	"errors"
	"sync"
	"syscall"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// failure is the first thing that went wrong beyond repair. From then on nothing
// reaches the disk, which is left as a crash at that moment would have left it.
type failure struct {
	once sync.Once
	done chan struct{}
	err  error
}

// Failed is closed once the store can only be closed. Opening it again finds every commit that succeeded.
func (s *Store) Failed() <-chan struct{} { return s.failure.done }

// Err says why the store has failed, and is nil until it has.
func (s *Store) Err() error { return s.failure.cause() }

func (f *failure) cause() error {
	select {
	case <-f.done:
		return f.err
	default:
		return nil
	}
}

// set returns the first failure, which may be an earlier one.
func (f *failure) set(err error) error {
	f.once.Do(func() {
		f.err = err
		close(f.done)
	})
	return f.err
}

const makeRoomHint = "Free some space on that disk, or drop what is not needed. Every acknowledged write is kept."

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// diskError words a failure of the filesystem for users.
func diskError(action string, err error) error {
	if worded, is := errors.AsType[*sqlerr.Error](err); is {
		return worded
	}
	if isFull(err) {
		return sqlerr.New(sqlerr.DiskFull, "could not %s: %v", action, err).WithHint(makeRoomHint)
	}
	return sqlerr.New(sqlerr.IOError, "could not %s: %v", action, err).WithHint("Check the disk.")
}

// damage is the error for a directory that does not hold what was written to it.
func damage(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, format, args...).WithHint("Check the disk. Put back what is missing, or restore a backup into a new directory.")
}
