package arrangement

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// record is the header of an entry in a slab. Its key and then its value follow
// the last field, without padding.
type record struct {
	// The version is the step that wrote the value, or that of the run which it was
	// read from. Its top bit says that a run may have the key.
	versionLow  uint32
	versionHigh uint16
	// A keyLen of longKey means that the real one comes before the key, as a uint32.
	keyLen uint8
	// heat rises as steps read the entry, and falls as eviction passes it. Only the
	// writer uses it, without the lock.
	heat uint8
	// older is the value as of the last epoch before that step, if there was one.
	// It dangles once no reader can need it.
	older imageRef
	// interim is the value that the step replaced, if an earlier step of the same
	// epoch wrote it. It dangles once the step has ended.
	interim imageRef
	// From vacated up, valueLen stands for a deleted entry that has kept the room of its value.
	valueLen uint32
}

const (
	headerSize = int(unsafe.Offsetof(record{}.valueLen)) + 4
	longKey    = math.MaxUint8
	storedBit  = 1 << 15
	// largestRoom is the longest value whose room a deletion keeps, which spares it the cache misses of a move.
	largestRoom = 511
	vacated     = math.MaxUint32 - largestRoom
	// MaxHeat is how many passes of eviction an entry can need once it is no longer used.
	MaxHeat = 4
)

func recordSize(keyLen, valueLen int) int {
	if keyLen >= longKey {
		keyLen += 4
	}
	return headerSize + keyLen + valueLen
}

func (r *record) init(key, value []byte) {
	*r = record{keyLen: uint8(min(len(key), longKey)), valueLen: uint32(len(value))}
	if len(key) >= longKey {
		binary.LittleEndian.PutUint32(r.bytes(headerSize, headerSize+4), uint32(len(key)))
	}
	start, end := r.keyRange()
	body := r.bytes(start, end+len(value))
	copy(body[copy(body, key):], value)
}

func (r *record) version() uint64 { return uint64(r.versionHigh&^storedBit)<<32 | uint64(r.versionLow) }

func (r *record) mayBeStored() bool { return r.versionHigh&storedBit != 0 }

// stamp sets the version. Once a run may have the key, that stays so.
func (r *record) stamp(version uint64, stored bool) {
	high := uint16(version>>32) | r.versionHigh&storedBit
	if stored {
		high |= storedBit
	}
	r.versionLow, r.versionHigh = uint32(version), high
}

func (r *record) bytes(start, end int) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(r)), end)[start:]
}

func (r *record) keyRange() (start, end int) {
	if length := int(r.keyLen); length < longKey {
		return headerSize, headerSize + length
	}
	return headerSize + 4, headerSize + 4 + int(*(*uint32)(unsafe.Add(unsafe.Pointer(r), headerSize)))
}

func (r *record) key() []byte { return r.bytes(r.keyRange()) }

// value is empty for a deleted entry.
func (r *record) value() []byte {
	if r.valueLen >= vacated {
		return nil
	}
	_, start := r.keyRange()
	return r.bytes(start, start+int(r.valueLen))
}

func (r *record) isDeleted() bool { return r.valueLen == 0 || r.valueLen >= vacated }

// room is the length of the value, or of the one that has been deleted.
func (r *record) room() int {
	if r.valueLen >= vacated {
		return int(r.valueLen - vacated)
	}
	return int(r.valueLen)
}

// recordStart is how much of a record is prefetched before its size is known.
const recordStart = 40

// prefetchValue asks for the rest of a record, or for enough of a long one that the processor goes on by itself.
func (r *record) prefetchValue() {
	const most = 1024
	if size := headerSize + int(r.keyLen) + r.room(); size > recordStart {
		prefetch.Lines(unsafe.Add(unsafe.Pointer(r), recordStart), min(size, most)-recordStart)
	}
}

func (r *record) size() int { return r.sizeWith(r.room()) }

func (r *record) sizeWith(valueLen int) int {
	start, end := r.keyRange()
	return recordSize(end-start, valueLen)
}
