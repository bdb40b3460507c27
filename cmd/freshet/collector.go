package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector ties the garbage between collections to what one has to scan, unless GOGC is set.
// Left alone, it would grow as large as the state, which has no pointers and costs a collection
// nothing. That doubles the process, and makes every buffer a page fault and a cache miss.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		pace(struct{}{})
	}
}

// pace has itself called again after each collection.
func pace(struct{}) {
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	metrics.Read(heap)
	debug.SetGCPercent(garbagePercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
	runtime.AddCleanup(new([64]byte), pace, struct{}{})
}

// garbagePercent is of the live heap.
func garbagePercent(live, scanned uint64) int {
	const least, perScannedByte, mostPercent = 48 << 20, 4, 400
	garbage := max(least, perScannedByte*scanned, live/50)
	return int(min(100*garbage/max(live, 1), mostPercent))
}
