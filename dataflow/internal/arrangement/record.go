package arrangement

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// record is the header of an entry in a slab. Its key and then its value follow
// the last field, without padding.
type record struct {
	// stamp is the step that wrote the value, or zero for a copy of the store's,
	// and then 16 bits of key length. A length of longKey means that the real one
	// comes before the key, as a uint32.
	stamp uint64
	// older is the value as of the last epoch before that step, if there was one.
	// It dangles once no reader can need it.
	older imageRef
	// interim is the value that the step replaced, if an earlier step of the same
	// epoch wrote it. It dangles once the step has ended.
	interim  imageRef
	valueLen uint32
}

const (
	headerSize = int(unsafe.Offsetof(record{}.valueLen)) + 4
	longKey    = math.MaxUint16
)

func recordSize(keyLen, valueLen int) int {
	if keyLen >= longKey {
		keyLen += 4
	}
	// A record is never smaller than its struct, which has padding.
	return max(headerSize+keyLen+valueLen, int(unsafe.Sizeof(record{})))
}

func (r *record) init(key, value []byte) {
	r.stamp, r.older, r.interim, r.valueLen = uint64(min(len(key), longKey)), 0, 0, uint32(len(value))
	if len(key) >= longKey {
		binary.LittleEndian.PutUint32(r.bytes(headerSize, headerSize+4), uint32(len(key)))
	}
	start, end := r.keyRange()
	body := r.bytes(start, end+len(value))
	copy(body[copy(body, key):], value)
}

func (r *record) version() uint64 { return r.stamp >> 16 }

func (r *record) setVersion(version uint64) { r.stamp = version<<16 | r.stamp&longKey }

func (r *record) bytes(start, end int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(r)), end)[start:]
}

func (r *record) keyRange() (start, end int) {
	if length := int(r.stamp & longKey); length < longKey {
		return headerSize, headerSize + length
	}
	return headerSize + 4, headerSize + 4 + int(*(*uint32)(unsafe.Add(unsafe.Pointer(r), headerSize)))
}

func (r *record) key() []byte { return r.bytes(r.keyRange()) }

// value is empty for a deleted entry.
func (r *record) value() []byte {
	_, start := r.keyRange()
	return r.bytes(start, start+int(r.valueLen))
}

func (r *record) size() int { return r.sizeWith(int(r.valueLen)) }

func (r *record) sizeWith(valueLen int) int {
	start, end := r.keyRange()
	return recordSize(end-start, valueLen)
}
