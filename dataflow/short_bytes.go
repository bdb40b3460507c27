package dataflow

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Most text keys are short. Loaded as two words, they are hashed and compared
// without a branch on their length, which the processor could not predict.
const shortBytes = 16

// shortMasks keep the first so many bytes of two words.
var shortMasks = func() (masks [shortBytes][2]uint64) {
	for length := range masks {
		masks[length] = [2]uint64{1<<(8*length) - 1, 1<<(8*max(length-8, 0)) - 1}
	}
	return masks
}()

// isShort reports whether shortWords can load the value that a vector's word locates in its data.
func isShort(data []byte, word int64) bool {
	return uint32(word) < shortBytes && int(uint64(word)>>32)+shortBytes <= len(data)
}

// shortWords returns a value's bytes, then zeros, and its length in the last byte.
func shortWords(data []byte, word int64) (low, high uint64) {
	loaded, mask := (*[shortBytes]byte)(data[uint64(word)>>32:]), &shortMasks[word&(shortBytes-1)]
	return binary.LittleEndian.Uint64(loaded[:]) & mask[0], binary.LittleEndian.Uint64(loaded[8:])&mask[1] | uint64(word)<<56
}

func hashWords(low, high uint64) uint64 {
	a, b := bits.Mul64(low^0xbb67ae8584caa73b, high^0xa54ff53a5f1d36f1)
	return a ^ b + high
}

// hashBytes agrees with hashWords on short values.
func hashBytes(value []byte) uint64 {
	if len(value) >= shortBytes {
		return xxh3.Hash(value)
	}
	var padded [shortBytes]byte
	return hashWords(shortWords(padded[:], int64(copy(padded[:], value))))
}
