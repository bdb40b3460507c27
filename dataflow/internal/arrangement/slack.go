package arrangement

import (
	"runtime"
	"slices"
	"unsafe"
)

// Slack decides when a buffer that is emptied again and again is let go: once it has been far larger
// than its use many times running. Large steps take turns with small ones, and growing it again is dear.
type Slack struct{ times uint8 }

// Excessive is told of each use, in any unit. A buffer up to alwaysKept never is.
func (s *Slack) Excessive(capacity, used, alwaysKept int) bool {
	const patience = 16
	if s.times++; capacity <= max(alwaysKept, 16*used) {
		s.times = 0
	}
	if s.times < patience {
		return false
	}
	s.times = 0
	return true
}

// grown is slices.Grow for a buffer that may be huge. The runtime's own cannot be interrupted
// while it copies and clears one, and meanwhile a collection keeps another core waiting.
func grown[T any](buffer []T, room int) []T {
	if cap(buffer)-len(buffer) >= room || len(buffer)+room <= stretchOf[T]() {
		return slices.Grow(buffer, room)
	}
	return appendInStretches(make([]T, 0, max(len(buffer)+room, cap(buffer)+cap(buffer)/4)), buffer)
}

// stretchOf is how many elements are copied without interruption.
func stretchOf[T any]() int { return 256 << 10 / int(unsafe.Sizeof(*new(T))) }

func appendInStretches[T any](to, from []T) []T {
	for stretch := stretchOf[T](); len(from) > stretch; from = from[stretch:] {
		to = append(to, from[:stretch]...)
		// A loop that does nothing but copy cannot be interrupted either.
		runtime.Gosched()
	}
	return append(to, from...)
}
