package engine

import (
	"context"
	"math"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// memoryCheckInterval is how often a statement's memory is checked. One that
// ends sooner is never refused, so a full server still takes DELETE and DROP.
const memoryCheckInterval = 50 * time.Millisecond

func heapBytes() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// memoryGuard cancels a statement if the process passes its memory limit between
// start and stop, so that a query that explodes fails instead of the server.
type memoryGuard struct {
	timer   *time.Timer
	stopped chan struct{}
	// waiting says that the statement only waits for connectors, so it is not at fault.
	waiting atomic.Bool
}

func (e *Engine) newMemoryGuard(cancel context.CancelCauseFunc) *memoryGuard {
	limit, stopped := e.options.Testing.MemoryLimit, make(chan struct{})
	g := &memoryGuard{stopped: stopped}
	g.timer = time.AfterFunc(math.MaxInt64, func() {
		for g.waiting.Load() || !e.statementsOverrun() || g.waiting.Load() {
			select {
			case <-stopped:
				return
			case <-time.After(memoryCheckInterval):
			}
		}
		select {
		case <-stopped:
		default:
			cancel(sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("The server passed its budget while this statement ran, with over %d MiB on its heap.", limit>>20).
				WithHint("Check that every join has a condition, write large changes outside a transaction, or raise --memory."))
		}
	})
	g.timer.Stop()
	return g
}

// statementsOverrun reports whether the process is past its limit with no connector to blame. It stops one that is.
func (e *Engine) statementsOverrun() bool {
	limit := e.options.Testing.MemoryLimit
	if heapBytes() <= limit {
		return false
	}
	// One that lets go during the collection may still be counted by it.
	hoarder := e.hoarder()
	over := collected() > limit
	if over && hoarder != nil {
		hoarder.stopForMemory()
	}
	return over && hoarder == nil
}

// waitForConnectors spares the statement until the result is called.
func (x *execution) waitForConnectors() (done func()) {
	if x.guard == nil {
		return func() {}
	}
	x.guard.waiting.Store(true)
	return func() { x.guard.waiting.Store(false) }
}

func (g *memoryGuard) start() { g.timer.Reset(memoryCheckInterval) }

// stop reports whether the guard can be started again.
func (g *memoryGuard) stop() bool {
	unused := g.timer.Stop()
	if !unused {
		close(g.stopped)
	}
	return unused
}

// guardMemory guards a part of a statement that is not guarded as a whole.
func (x *execution) guardMemory() (stop func()) {
	g := x.engine.newMemoryGuard(x.cancel)
	g.start()
	return func() { g.stop() }
}

// collected returns the heap's size without its garbage.
func collected() uint64 {
	runtime.GC()
	return heapBytes()
}
