package spill

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Pool is the memory that some accounts share.
type Pool struct {
	// Limit is the bytes past which tables and logs move to files.
	Limit int64
	// BufferBytes is the most that one buffer should take.
	BufferBytes int
	// Changed, if set, hears of each change in the bytes that are held.
	Changed func(delta int64)

	held atomic.Int64
}

// Account is one user's part of a pool. It is safe for concurrent use. A nil one has no bounds.
type Account struct {
	pool *Pool
	held atomic.Int64
	err  atomic.Pointer[error]

	mutex sync.Mutex
	files map[*os.File]bool
}

// NewAccount returns one that holds nothing.
func (p *Pool) NewAccount() *Account { return &Account{pool: p, files: map[*os.File]bool{}} }

// Buffer returns the size for a buffer that would otherwise have the usual one.
func (a *Account) Buffer(usual int) int {
	if a == nil {
		return usual
	}
	return min(usual, a.pool.BufferBytes)
}

// Held returns the sum of its charges.
func (a *Account) Held() int64 { return a.held.Load() }

// Err returns the first failure. After one, tables may answer wrongly, so it
// must be checked before anything that follows from them is published.
func (a *Account) Err() error {
	if a != nil {
		if err := a.err.Load(); err != nil {
			return *err
		}
	}
	return nil
}

// Forgive forgets Err.
func (a *Account) Forgive() { a.err.Store(nil) }

// Fail sets Err, unless it is set.
func (a *Account) Fail(err error) { a.err.CompareAndSwap(nil, &err) }

// Clear ends all its charges, tables and logs, which must not be used again, and forgets Err.
func (a *Account) Clear() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for file := range a.files {
		file.Close()
	}
	clear(a.files)
	a.add(-a.held.Load())
	a.Forgive()
}

func (a *Account) add(delta int64) {
	a.held.Add(delta)
	if a.pool.held.Add(delta); a.pool.Changed != nil {
		a.pool.Changed(delta)
	}
}

// succeeded notes the outcome of using a file.
func (a *Account) succeeded(err error) bool {
	if err != nil {
		code := sqlerr.IOError
		if errors.Is(err, syscall.ENOSPC) {
			code = sqlerr.DiskFull
		}
		a.Fail(sqlerr.New(code, "cannot keep in a temporary file what does not fit in memory: %v", err).
			WithHint("Set TMPDIR to a directory with room, or raise --memory."))
	}
	return err == nil
}

// create returns a file without a name, or nil after a failure.
func (a *Account) create() *os.File {
	if a.Err() != nil {
		return nil
	}
	file, err := os.CreateTemp("", "freshet-spill-")
	if !a.succeeded(err) {
		return nil
	}
	a.succeeded(os.Remove(file.Name()))
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.files[file] = true
	return file
}

func (a *Account) close(file *os.File) {
	if file != nil {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		delete(a.files, file)
		file.Close()
	}
}

// Charge is the part of an account that one structure holds. The zero value is none.
type Charge struct{ bytes int64 }

// Set says how much it holds, and reports whether that should go to a file. It passes
// over small changes, so it is cheap enough for every row.
func (c *Charge) Set(a *Account, bytes int) (crowded bool) {
	if a == nil {
		return false
	}
	small, delta := a.pool.Limit/32, int64(bytes)-c.bytes
	if delta == 0 || bytes != 0 && max(delta, -delta) < min(small, 64<<10) {
		return false
	}
	a.add(delta)
	c.bytes += delta
	return c.bytes > small && a.pool.held.Load() > a.pool.Limit
}
