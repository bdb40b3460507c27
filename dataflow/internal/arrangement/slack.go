package arrangement

import "slices"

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
func grown(buffer []byte, room int) []byte {
	const stretch = 1 << 20
	if cap(buffer)-len(buffer) >= room || len(buffer)+room <= stretch {
		return slices.Grow(buffer, room)
	}
	larger := make([]byte, 0, max(len(buffer)+room, cap(buffer)+cap(buffer)/4))
	for part := range slices.Chunk(buffer, stretch) {
		larger = append(larger, part...)
	}
	return larger
}
