package marks

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBothWaysFindTheMarks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		data, limit := make([]byte, Stride*random.IntN(5)), []int{16, 128, 256}[random.IntN(3)]
		a, b := byte(random.IntN(limit)), byte(random.IntN(limit))
		var want []uint32
		for i := range data {
			if data[i] = byte(random.IntN(limit)); data[i] == a || data[i] == b || data[i] <= '\r' {
				want = append(want, uint32(i))
			}
		}
		for _, find := range []func([]uint32, []byte, byte, byte) (int, bool){Find, findPortably} {
			marks := make([]uint32, len(data)+1)
			count, high := find(marks[:len(data)], data, a, b)
			if !slices.Equal(marks[:count], want) || high != bytes.ContainsFunc(data, func(r rune) bool { return r > 127 }) || marks[len(data)] != 0 {
				t.Fatalf("%d and %d in %v: got %v and %v, want %v", a, b, data, marks[:count], high, want)
			}
		}
	}
}
