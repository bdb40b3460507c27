package arrangement

import (
	"math/bits"
	"unsafe"
)

// ref locates a record: 16 bits of chunk, then 16 bits of offset in units of
// recordAlign. Zero is no record.
type ref uint32

const (
	recordAlign    = 16
	firstChunkSize = 512
	chunkSize      = recordAlign << 16
	maxChunks      = 1<<16 - 1
	// Records up to exactClassLimit are rounded to recordAlign. Larger ones have
	// four classes to a doubling, and past classLimit a chunk of their own.
	exactClassLimit = 512
	classLimit      = chunkSize / 2
	classCount      = exactClassLimit/recordAlign + 4*10 + 1
)

// record is the header of one version of an entry. Its key and value follow it.
type record struct {
	// version is the step that wrote it, or zero for a copy of the store's value.
	version uint64
	// older is the version before. It dangles once no reader can need it.
	older    ref
	keyLen   uint32
	valueLen uint32
	size     uint32
}

const headerSize = int(unsafe.Sizeof(record{}))

func (r *record) body() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(r)), r.size)[headerSize:]
}

func (r *record) key() []byte { return r.body()[:r.keyLen] }

// value is empty for a deleted entry.
func (r *record) value() []byte {
	end := r.keyLen + r.valueLen
	return r.body()[r.keyLen:end:end]
}

// slab allocates records from chunks that the collector does not scan.
type slab struct {
	chunks [][]byte
	// open is the chunk being filled, of which used bytes are taken.
	open, used int
	// free has, for each class, a list linked through record.older.
	free [classCount]ref
	// vacant lists the numbers of released chunks.
	vacant    []int
	liveBytes int
}

func (s *slab) at(r ref) *record {
	return (*record)(unsafe.Pointer(&s.chunks[r>>16][int(r&0xffff)*recordAlign]))
}

func sizeClass(size int) (class, rounded int) {
	if size <= exactClassLimit {
		class = (size + recordAlign - 1) / recordAlign
		return class, class * recordAlign
	}
	shift := bits.Len(uint(size-1)) - 3
	quarters := (size-1)>>shift + 1
	return exactClassLimit/recordAlign + 4*(shift-7) + quarters - 4, quarters << shift
}

// allocate returns a record with room for the given bytes of key and value.
// Only its size is set.
func (s *slab) allocate(bodySize int) (ref, *record) {
	size := headerSize + bodySize
	var r ref
	if size > classLimit {
		r = ref(s.addChunk(size) << 16)
	} else {
		var class int
		class, size = sizeClass(size)
		if r = s.free[class]; r != 0 {
			s.free[class] = s.at(r).older
		} else {
			r = s.carve(size)
		}
	}
	s.liveBytes += size
	header := s.at(r)
	header.size = uint32(size)
	return r, header
}

func (s *slab) carve(size int) ref {
	if s.open == 0 || s.used+size > len(s.chunks[s.open]) {
		next := firstChunkSize
		if s.open != 0 {
			next = min(4*len(s.chunks[s.open]), chunkSize)
		}
		s.open, s.used = s.addChunk(max(next, size)), 0
	}
	r := ref(s.open<<16 | s.used/recordAlign)
	s.used += size
	return r
}

func (s *slab) addChunk(size int) int {
	if last := len(s.vacant) - 1; last >= 0 {
		number := s.vacant[last]
		s.vacant, s.chunks[number] = s.vacant[:last], make([]byte, size)
		return number
	}
	if len(s.chunks) == 0 {
		s.chunks = append(s.chunks, nil)
	}
	if len(s.chunks) == maxChunks {
		panic("an arrangement exceeds 64 GiB on one worker")
	}
	s.chunks = append(s.chunks, make([]byte, size))
	return len(s.chunks) - 1
}

func (s *slab) release(r ref) {
	header := s.at(r)
	size := int(header.size)
	s.liveBytes -= size
	if checkInvariants {
		scramble(header.body())
	}
	if size > classLimit {
		s.chunks[r>>16] = nil
		s.vacant = append(s.vacant, int(r>>16))
		return
	}
	class, _ := sizeClass(size)
	header.older, s.free[class] = s.free[class], r
}

func scramble(freed []byte) {
	for i := range freed {
		freed[i] = 0xa5
	}
}
