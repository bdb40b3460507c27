package generator

import (
	"math"
	"math/bits"
)

// random is SplitMix64. Stored sources go on from an event's number, so its values must never change.
type random struct{ state uint64 }

func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

func (r *random) next() uint64 {
	r.state += 0x9e3779b97f4a7c15
	return scramble(r.state)
}

func (r *random) below(limit int64) int64 {
	high, _ := bits.Mul64(r.next(), uint64(limit))
	return int64(high)
}

func (r *random) pick(values []string) string { return values[r.below(int64(len(values)))] }

func (r *random) letters(dst []byte, count int64) []byte {
	const perDraw = 12
	var fraction, letter uint64
	for i := range count {
		if i%perDraw == 0 {
			fraction = r.next()
		}
		letter, fraction = bits.Mul64(fraction, 26)
		dst = append(dst, 'a'+byte(letter))
	}
	return dst
}

// phrase appends words, of about half of a length on average.
func (r *random) phrase(dst []byte, longest int64) []byte {
	left := 3 + r.below(longest-3)
	for ; left > 12; left -= 8 {
		dst = append(r.letters(dst, 7), ' ')
	}
	return r.letters(dst, left)
}

// price is between 100 and 100,000,000, and as often of one magnitude as of another.
func (r *random) price() int64 {
	return int64(math.Round(100 * math.Pow(10, 6*float64(r.next()>>11)/(1<<53))))
}

// id picks the hot id, but for one time in so many a recent one.
func (r *random) id(last, recent, oneIn int64) int64 {
	if r.below(oneIn) > 0 {
		return firstID + last/hotBlock*hotBlock
	}
	oldest := max(last+1-recent, 0)
	return firstID + oldest + r.below(last+1-oldest+idsAhead)
}
