package types

import (
	"math"
	"math/bits"
)

// AddInt64 returns a + b, and whether that fits.
func AddInt64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (sum^a)&(sum^b) >= 0
}

// SubInt64 returns a - b, and whether that fits.
func SubInt64(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

// MulInt64 returns a * b, and whether that fits.
func MulInt64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-a>>63&b-b>>63&a == int64(low)>>63
}

// FloatToInt64 drops the fraction of value, and reports whether the rest fits.
func FloatToInt64(value float64) (int64, bool) {
	return int64(value), value >= math.MinInt64 && value < -math.MinInt64
}

// MaxInteger returns the greatest value of an integer kind.
func (k Kind) MaxInteger() int64 { return math.MaxInt64 >> (64 - 8*k.Size()) }

// Holds reports whether a value is in the range of an integer kind.
func (k Kind) Holds(value int64) bool { return value^value>>63 <= k.MaxInteger() }

// FloorDiv divides by a positive number, and leaves a remainder that is not negative.
func FloorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func magnitude(value int64) uint64 {
	if value < 0 {
		return -uint64(value)
	}
	return uint64(value)
}
