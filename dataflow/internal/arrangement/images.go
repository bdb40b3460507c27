package arrangement

import (
	"encoding/binary"
	"math"
)

// imageRef locates an image: it counts units of imageAlign ever appended, and
// wraps around. Zero is no image.
type imageRef uint32

const (
	imageAlign  = 8
	imageHeader = 16
)

// images is a queue of replaced values. Each is its uint64 version, the imageRef
// of the value before it, its uint32 length, and its bytes.
type images struct {
	data []byte
	// base is the ref of data[0], and dead how much of data has been dropped.
	base  imageRef
	dead  int
	slack Slack
}

func (q *images) end() imageRef { return q.base + imageRef(len(q.data)/imageAlign) }

func (q *images) add(r *record, value []byte) imageRef {
	if q.end() == 0 {
		q.data = append(q.data, make([]byte, imageAlign)...)
	}
	added, start := q.end(), len(q.data)
	size := (imageHeader + len(value) + imageAlign - 1) &^ (imageAlign - 1)
	if cap(q.data)-start < size {
		if (start+size)/imageAlign >= math.MaxUint32 {
			panic("the undo of one epoch exceeds 32 GiB on one worker")
		}
		q.data = grown(q.data, max(size, start))
	}
	q.data = q.data[:start+size]
	image := q.data[start : start+size : start+size]
	_ = image[imageHeader-1]
	binary.LittleEndian.PutUint64(image, r.version())
	binary.LittleEndian.PutUint64(image[8:], uint64(r.older)|uint64(len(value))<<32)
	copy(image[imageHeader:], value)
	return added
}

func (q *images) at(ref imageRef) (version uint64, older imageRef, value []byte) {
	image := q.data[int(ref-q.base)*imageAlign:]
	end := imageHeader + int(binary.LittleEndian.Uint32(image[12:]))
	return binary.LittleEndian.Uint64(image), imageRef(binary.LittleEndian.Uint32(image[8:])), image[imageHeader:end:end]
}

// dropBefore drops the images before a ref. It moves the rest down once that
// costs less than what it frees, and lets go of a buffer that is mostly unused.
func (q *images) dropBefore(ref imageRef) {
	const alwaysKept = 1 << 16
	q.dead = int(ref-q.base) * imageAlign
	if checkInvariants {
		scramble(q.data[:q.dead])
	}
	if live := q.data[q.dead:]; len(live) <= q.dead {
		if q.slack.Excessive(cap(q.data), len(q.data), alwaysKept) {
			q.data = nil
		}
		q.data, q.base, q.dead = append(q.data[:0], live...), ref, 0
	}
}
