package distance

import (
	"encoding/binary"
	"math"
)

// A kernel takes whole blocks, and leaves the last few elements to its caller.
const (
	elementSize = 4
	blockSize   = 8 * elementSize
)

// Dot returns the inner product. Here and below, a and b must be equally long.
func Dot(a, b []byte) float32 {
	whole := len(a) &^ (blockSize - 1)
	return addRest(dotBlocks(a[:whole], b[:whole]), a[whole:], b[whole:], product)
}

// SquaredL2 returns the square of the Euclidean distance.
func SquaredL2(a, b []byte) float32 {
	whole := len(a) &^ (blockSize - 1)
	return addRest(squaredL2Blocks(a[:whole], b[:whole]), a[whole:], b[whole:], squaredDifference)
}

// L1 returns the taxicab distance.
func L1(a, b []byte) float32 {
	whole := len(a) &^ (blockSize - 1)
	return addRest(l1Blocks(a[:whole], b[:whole]), a[whole:], b[whole:], absoluteDifference)
}

// Cosine returns cosineOf(Dot(a, b), Dot(a, a), Dot(b, b)), in one pass.
func Cosine(a, b []byte) float64 {
	whole := len(a) &^ (blockSize - 1)
	ab, aa, bb := cosineBlocks(a[:whole], b[:whole])
	a, b = a[whole:], b[whole:]
	return cosineOf(addRest(ab, a, b, product), addRest(aa, a, a, product), addRest(bb, b, b, product))
}

// cosineOf returns one minus the cosine of an angle, from the inner products of
// its sides. That is between 0 and 2, or NaN if a side has no length.
func cosineOf(ab, aa, bb float32) float64 {
	return 1 - min(max(float64(ab)/math.Sqrt(float64(aa)*float64(bb)), -1), 1)
}

func addRest(sum float32, a, b []byte, term func(x, y float32) float32) float32 {
	for at := 0; at < len(a); at += elementSize {
		sum += term(element(a, at), element(b, at))
	}
	return sum
}

func element(v []byte, at int) float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(v[at : at+elementSize]))
}

// The conversions round each product, which forbids Go to fuse it with the addition that follows.

func product(x, y float32) float32 { return float32(x * y) }

func squaredDifference(x, y float32) float32 { return float32((x - y) * (x - y)) }

func absoluteDifference(x, y float32) float32 {
	return math.Float32frombits(math.Float32bits(x-y) &^ (1 << 31))
}
