package marks

import (
	"encoding/binary"
	"math/bits"
)

// Stride is what the length of Find's data is a multiple of.
const Stride = 64

const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// findPortably lists the offsets of the bytes that are a or b, or no greater than a
// carriage return. marks must have room for all of data. high says that some byte is not ASCII.
func findPortably(marks []uint32, data []byte, a, b byte) (count int, high bool) {
	const lowSeven = ^uint64(highBits)
	// Each test leaves the high bit clear in exactly the bytes that pass.
	exceeds := func(word, limit uint64) uint64 { return word&lowSeven + (lowSeven - limit) | word }
	var seen uint64
	for i := 0; i < len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		seen |= word
		others := exceeds(word^lowBits*uint64(a), 0) & exceeds(word^lowBits*uint64(b), 0) & exceeds(word, lowBits*'\r')
		for found := highBits &^ others; found != 0; found &= found - 1 {
			marks[count] = uint32(i + bits.TrailingZeros64(found)>>3)
			count++
		}
	}
	return count, seen&highBits != 0
}
