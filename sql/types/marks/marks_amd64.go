package marks

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// Find is findPortably, with AVX2 where there is any.
func Find(marks []uint32, data []byte, a, b byte) (count int, high bool) {
	if !hasVectors || len(marks) < len(data) || len(data)%Stride != 0 {
		return findPortably(marks, data, a, b)
	}
	return findAVX2(marks, data, a, b)
}

//go:noescape
func findAVX2(marks []uint32, data []byte, a, b byte) (count int, high bool)
