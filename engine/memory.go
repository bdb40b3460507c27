package engine

import (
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

// guardMemory cancels the statement if the process passes its memory limit
// before stop, so that a query that explodes fails instead of the server.
func (x *execution) guardMemory() (stop func()) {
	limit, stopped := x.engine.options.Testing.MemoryLimit, make(chan struct{})
	timer := time.AfterFunc(memoryCheckInterval, func() {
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
			x.cancel(sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("The server passed its limit of %d MiB while this statement ran.", limit>>20).
				WithHint("Check that every join has a condition, or drop what is not needed."))
		}
	})
	return func() {
		timer.Stop()
		close(stopped)
	}
}

// collected returns the heap's size without its garbage.
func collected() uint64 {
	runtime.GC()
	return heapBytes()
}
