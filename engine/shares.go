package engine

import (
	"fmt"
	"math"
	"os"
)

// LeastMemory is what the process needs whatever its budget. A smaller one only sends state to disk sooner.
const LeastMemory = 128 << 20

// shares divides a memory budget.
type shares struct {
	// pebble is outside the Go heap, as is the program itself.
	pebble, heap int64
	// dataflow and changeLogs are parts of the heap. The rest is for the buffers of steps, for
	// connectors and sessions, and for garbage.
	dataflow, changeLogs int64
	// buffers bounds the changes that operators hold at once. A change is stepped
	// whole up to stepRows and stepBytes, and in chunks of them beyond.
	buffers             int64
	stepRows, stepBytes int
	// unloggedBytes is the size from which a change may be worth a checkpoint in place of its log.
	unloggedBytes int
	// heldRows is the size from which a statement's rows are stepped as they are, and those that it deletes are logged by key.
	heldRows int
}

func shareOut(budget int64) shares {
	// The pages of the binary that are in use.
	const program = 56 << 20
	process := max(budget, LeastMemory)
	s := shares{pebble: min(process/16, 64<<20), stepRows: int(min(process>>13, 1<<18)), stepBytes: int(min(process>>7, 32<<20))}
	s.unloggedBytes, s.heldRows = 512<<10, 256
	s.heap = process - program - s.pebble
	s.dataflow = max(min((s.heap-24<<20)/5*4, budget/4*3), 1)
	s.changeLogs, s.buffers = s.dataflow/24, s.heap/32
	return s
}

// HeapLimit returns what a process with a memory budget should give to debug.SetMemoryLimit.
func HeapLimit(budget int64) int64 { return shareOut(budget).heap }

// DefaultMemory is half of the machine's memory, or three quarters of its cgroup's if that is less.
func DefaultMemory() int64 {
	budget := int64(math.MaxInt64)
	for _, source := range []struct {
		path, format string
		// quarters of each unit, which is so many bytes, are taken.
		unit, quarters int64
	}{
		{"/proc/meminfo", "MemTotal: %d kB", 1 << 10, 2},
		{"/sys/fs/cgroup/memory.max", "%d", 1, 3},
		{"/sys/fs/cgroup" + ownCgroup() + "/memory.max", "%d", 1, 3},
		{"/sys/fs/cgroup/memory/memory.limit_in_bytes", "%d", 1, 3},
	} {
		var amount int64
		if text, err := os.ReadFile(source.path); err == nil {
			if _, err := fmt.Sscanf(string(text), source.format, &amount); err == nil {
				budget = min(budget, amount/4*source.quarters*source.unit)
			}
		}
	}
	const unknown = 4 << 30
	if budget == math.MaxInt64 {
		return unknown
	}
	return budget
}

// ownCgroup returns the process's path in the unified hierarchy, which is not its root under systemd.
func ownCgroup() (path string) {
	if text, err := os.ReadFile("/proc/self/cgroup"); err == nil {
		_, _ = fmt.Sscanf(string(text), "0::%s", &path) // Another hierarchy leaves it empty.
	}
	return path
}
