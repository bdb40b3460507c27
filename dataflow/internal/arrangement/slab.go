package arrangement

import (
	"math/bits"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// ref locates a record: 16 bits of chunk, then 16 bits of offset in units of
// recordAlign. Zero is no record.
type ref uint32

const (
	recordAlign    = 8
	firstChunkSize = 512
	chunkSize      = recordAlign << 16
	maxChunks      = 1<<16 - 1
	// Records up to exactClassLimit are rounded to recordAlign. Larger ones have
	// four classes to a doubling, and past classLimit a chunk of their own.
	exactClassLimit = 128
	classLimit      = chunkSize / 2
)

// slab allocates records from chunks that the collector does not scan.
type slab struct {
	chunks [][]byte
	// open is the chunk being filled, of which used bytes are taken.
	open, used int
	// free has a stack of released records for each class, up to the largest that has had one.
	// A list linked through them would cost a cache miss for each that is taken.
	free [][]ref
	// vacant lists the numbers of released chunks.
	vacant []int
	// heldBytes is the size of the chunks and liveBytes that of the records. About
	// buriedBytes of those are deletions that wait for a flush.
	heldBytes, liveBytes, buriedBytes int
	// cleanBytes bounds the size of the records with versions up to countedAt.
	cleanBytes int
	countedAt  uint64
}

func (s *slab) at(r ref) *record {
	return (*record)(unsafe.Pointer(&s.chunks[r>>16][int(r&0xffff)*recordAlign]))
}

// prefetched returns a record, having asked for its start.
func (s *slab) prefetched(r ref) *record {
	found := s.at(r)
	prefetch.Lines(unsafe.Pointer(found), recordStart)
	return found
}

func (s *slab) prefetchAll(slots []slot) {
	for _, at := range slots {
		if at != 0 {
			s.prefetched(at.ref())
		}
	}
}

func sizeClass(size int) (class, rounded int) {
	if size <= exactClassLimit {
		class = (size + recordAlign - 1) / recordAlign
		return class, class * recordAlign
	}
	shift := bits.Len(uint(size-1)) - 3
	quarters := (size-1)>>shift + 1
	return exactClassLimit/recordAlign + 4*(shift-5) + quarters - 4, quarters << shift
}

// allocate returns room for a record of a size.
func (s *slab) allocate(size int, huge bool) ref {
	class, rounded := sizeClass(size)
	s.liveBytes += rounded
	if size > classLimit {
		return ref(s.addChunk(rounded, huge) << 16)
	}
	if class >= len(s.free) || len(s.free[class]) == 0 {
		return s.carve(rounded, huge)
	}
	const ahead = 4
	free, last := s.free[class], len(s.free[class])-1
	if last >= ahead {
		prefetch.Lines(unsafe.Pointer(s.at(free[last-ahead])), min(rounded, 256))
	}
	s.free[class] = free[:last]
	return free[last]
}

func (s *slab) carve(size int, huge bool) ref {
	if s.open == 0 || s.used+size > len(s.chunks[s.open]) {
		// Slow growth keeps the unused end of the last chunk small, and the allocator wastes nothing on a power of two.
		next := min(max(s.heldBytes/8, min(s.heldBytes, 4<<10), firstChunkSize), chunkSize)
		s.open, s.used = s.addChunk(max(1<<(bits.Len(uint(next))-1), size), huge), 0
	}
	r := ref(s.open<<16 | s.used/recordAlign)
	s.used += size
	return r
}

// copyOf adds a copy of a record of another slab.
func (s *slab) copyOf(r *record) ref {
	size := r.sizeWith(len(r.value()))
	added := s.allocate(size, false)
	if copy(s.at(added).bytes(0, size), r.bytes(0, size)); r.isDeleted() {
		s.at(added).valueLen = 0
		s.buriedBytes += size
	}
	return added
}

func (s *slab) addChunk(size int, huge bool) int {
	s.heldBytes += size
	if last := len(s.vacant) - 1; last >= 0 {
		number := s.vacant[last]
		s.vacant, s.chunks[number] = s.vacant[:last], fresh[byte](size, huge)
		return number
	}
	if len(s.chunks) == 0 {
		s.chunks = append(s.chunks, nil)
	}
	if len(s.chunks) == maxChunks {
		panic("a slab of an arrangement exceeds 32 GiB")
	}
	s.chunks = append(s.chunks, fresh[byte](size, huge))
	return len(s.chunks) - 1
}

// fresh returns zeroed memory, having written to each of its pages. A page that
// is first read and then written costs two faults, which are dear in a virtual machine.
func fresh[T byte | slot](length int, huge bool) []T {
	const pageSize = 4096
	memory := make([]T, length)
	// Only an arrangement of some tens of megabytes has chunks or tables so large.
	if huge && length*int(unsafe.Sizeof(memory[0])) >= 64<<10 {
		preferHugePages(unsafe.Pointer(&memory[0]), length*int(unsafe.Sizeof(memory[0])))
	}
	for i := 0; i < length; i += pageSize / int(unsafe.Sizeof(memory[0])) {
		memory[i] = 0
	}
	return memory
}

func (s *slab) release(r ref) {
	freed := s.at(r)
	size := freed.size()
	class, rounded := sizeClass(size)
	s.liveBytes -= rounded
	if checkInvariants {
		scramble(freed.bytes(0, size))
	}
	if size > classLimit {
		s.chunks[r>>16], s.heldBytes = nil, s.heldBytes-rounded
		s.vacant = append(s.vacant, int(r>>16))
		return
	}
	for len(s.free) <= class {
		s.free = append(s.free, nil)
	}
	s.free[class] = append(s.free[class], r)
}

func scramble(freed []byte) {
	for i := range freed {
		freed[i] = 0xa5
	}
}
