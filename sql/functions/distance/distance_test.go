package distance

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"
)

// randomVector starts at an odd address.
func randomVector(random *rand.Rand, dimensions int, scale float64) []byte {
	v := make([]byte, 1, 1+dimensions*elementSize)
	for range dimensions {
		v = binary.LittleEndian.AppendUint32(v, math.Float32bits(float32(random.NormFloat64()*scale)))
	}
	return v[1:]
}

func TestKernelsGiveTheBitsOfTheirPortableTwins(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for dimensions := 0; dimensions <= 400; dimensions += 8 {
		for _, scale := range []float64{1, 1e-21, 1e-41, 1e18, 1e37} {
			a, b := randomVector(random, dimensions, scale), randomVector(random, dimensions, scale)
			ab, aa, bb := cosineBlocks(a, b)
			wantAB, wantAA, wantBB := cosinePortably(a, b)
			for i, pair := range [][2]float32{
				{dotBlocks(a, b), dotPortably(a, b)}, {squaredL2Blocks(a, b), squaredL2Portably(a, b)}, {l1Blocks(a, b), l1Portably(a, b)},
				{ab, wantAB}, {aa, wantAA}, {bb, wantBB},
			} {
				bothNaN := math.IsNaN(float64(pair[0])) && math.IsNaN(float64(pair[1]))
				if math.Float32bits(pair[0]) != math.Float32bits(pair[1]) && !bothNaN {
					t.Errorf("sum %d of %d elements near %g is %g, and portably %g", i, dimensions, scale, pair[0], pair[1])
				}
			}
		}
	}
}

func TestDistancesAreNearThoseInDoublePrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for dimensions := 1; dimensions <= 140; dimensions++ {
		a, b := randomVector(random, dimensions, 1), randomVector(random, dimensions, 1)
		var ab, aa, bb, l2, l1 float64
		for at := 0; at < len(a); at += elementSize {
			x, y := float64(element(a, at)), float64(element(b, at))
			ab, aa, bb, l2, l1 = ab+x*y, aa+x*x, bb+y*y, l2+(x-y)*(x-y), l1+math.Abs(x-y)
		}
		for name, pair := range map[string][2]float64{
			"Dot": {float64(Dot(a, b)), ab}, "SquaredL2": {float64(SquaredL2(a, b)), l2}, "L1": {float64(L1(a, b)), l1},
			"Cosine": {Cosine(a, b), 1 - ab/math.Sqrt(aa*bb)},
		} {
			if !(math.Abs(pair[0]-pair[1]) < 1e-4) {
				t.Errorf("%s of %d elements is %g, want %g", name, dimensions, pair[0], pair[1])
			}
		}
		if got, want := Cosine(a, b), cosineOf(Dot(a, b), Dot(a, a), Dot(b, b)); got != want {
			t.Errorf("Cosine of %d elements is %g, but from inner products %g", dimensions, got, want)
		}
	}
}

func BenchmarkDot384(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	x, y := randomVector(random, 384, 1), randomVector(random, 384, 1)
	for name, dot := range map[string]func(a, b []byte) float32{"tuned": Dot, "portable": dotPortably} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				dot(x, y)
			}
		})
	}
}
