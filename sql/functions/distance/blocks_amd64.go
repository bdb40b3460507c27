package distance

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2

func dotBlocks(a, b []byte) float32 {
	if hasVectors {
		return dotAVX2(a, b)
	}
	return dotPortably(a, b)
}

func squaredL2Blocks(a, b []byte) float32 {
	if hasVectors {
		return squaredL2AVX2(a, b)
	}
	return squaredL2Portably(a, b)
}

func l1Blocks(a, b []byte) float32 {
	if hasVectors {
		return l1AVX2(a, b)
	}
	return l1Portably(a, b)
}

func cosineBlocks(a, b []byte) (ab, aa, bb float32) {
	if hasVectors {
		return cosineAVX2(a, b)
	}
	return cosinePortably(a, b)
}

//go:noescape
func dotAVX2(a, b []byte) float32

//go:noescape
func squaredL2AVX2(a, b []byte) float32

//go:noescape
func l1AVX2(a, b []byte) float32

//go:noescape
func cosineAVX2(a, b []byte) (ab, aa, bb float32)
