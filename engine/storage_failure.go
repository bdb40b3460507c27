package engine

import "github.com/freshet-db/freshet/sql/sqlerr"

// stopWithStorage stops the engine if its store fails, which it may do between commits.
func (e *Engine) stopWithStorage() {
	select {
	case <-e.ctx.Done():
	case <-e.store.Failed():
		e.stop(storageFailure(e.store.Err()))
	}
}

// storageFailure is why an engine stops when it can no longer commit.
func storageFailure(err error) error {
	cause := sqlerr.From(err)
	code, hint := cause.Code, cause.Hint
	switch code {
	case sqlerr.DataCorrupted:
	case sqlerr.DiskFull:
		hint = "Free some space on that disk, then start the server again. Every acknowledged write is kept."
	default:
		code, hint = sqlerr.IOError, "Check the disk, then start the server again. Every acknowledged write is kept."
	}
	return sqlerr.New(code, "the server has stopped, because it could not commit: %v", err).WithHint("%s", hint)
}
