package store

import (
	"io"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Store makes files. It is safe for concurrent use.
type Store interface {
	// Create returns an empty file, with one reference.
	Create() File
	// CreateLasting is Create for one that a checkpoint is likely to keep.
	CreateLasting() File
	// Open returns a reference to a file that the last checkpoint kept.
	Open(name uint64) (File, error)
}

// File is appended to by one goroutine, and then read by any. It is deleted once
// its last reference is released, and by a restart unless a checkpoint kept it.
type File interface {
	io.Writer
	io.ReaderAt
	// Prefetch says that a part is about to be read. It does not wait.
	Prefetch(offset, length int64)
	// Name is unique among the files that a store has.
	Name() uint64
	Size() int64
	Retain()
	Release()
}

// ErrReleased is the error of reading a file whose last reference has gone.
var ErrReleased = sqlerr.New(sqlerr.InternalError, "a file was read after it had been released")

// Damaged is the error for a part of a file that is not what was written.
func Damaged(f File, offset int64) error {
	return sqlerr.New(sqlerr.DataCorrupted, "the data file %016x is damaged at byte %d", f.Name(), offset).
		WithHint("Check the disk. Restore a backup, or drop what cannot be read and create it again.")
}
