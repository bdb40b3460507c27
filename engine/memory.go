package engine

import (
	"context"
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// memoryCheckInterval is how often a statement's memory is checked. One that
// ends sooner is never refused, so a full server still takes DELETE and DROP.
const memoryCheckInterval = 50 * time.Millisecond

// defaultMemoryLimit is half of what the machine or its cgroup has, since a
// buffer can double between checks. Where neither says, there is no limit.
func defaultMemoryLimit() uint64 {
	limit := uint64(math.MaxUint64)
	for _, source := range []struct {
		path, format string
		unit         uint64
	}{
		{"/proc/meminfo", "MemTotal: %d kB", 1 << 10},
		{"/sys/fs/cgroup/memory.max", "%d", 1},
		{"/sys/fs/cgroup/memory/memory.limit_in_bytes", "%d", 1},
	} {
		var amount uint64
		if text, err := os.ReadFile(source.path); err == nil {
			if _, err := fmt.Sscanf(string(text), source.format, &amount); err == nil {
				limit = min(limit, amount*source.unit/2)
			}
		}
	}
	return limit
}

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
}

func (e *Engine) newMemoryGuard(cancel context.CancelCauseFunc) *memoryGuard {
	limit, stopped := e.options.Testing.MemoryLimit, make(chan struct{})
	timer := time.AfterFunc(math.MaxInt64, func() {
		for heapBytes() <= limit || collected() <= limit {
			select {
			case <-stopped:
				return
			case <-time.After(memoryCheckInterval):
			}
		}
		select {
		case <-stopped:
		default:
			cancel(sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("The server passed its limit of %d MiB while this statement ran.", limit>>20).
				WithHint("Check that every join has a condition, or drop what is not needed."))
		}
	})
	timer.Stop()
	return &memoryGuard{timer, stopped}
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
