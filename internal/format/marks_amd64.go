package format

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

// findMarks is findMarksPortably, with AVX2 where there is any.
func findMarks(marks []uint32, data []byte, a, b byte) (count int, high bool) {
	if !hasVectors || len(marks) < len(data) || len(data)%markStride != 0 {
		return findMarksPortably(marks, data, a, b)
	}
	return findMarksAVX2(marks, data, a, b)
}

//go:noescape
func findMarksAVX2(marks []uint32, data []byte, a, b byte) (count int, high bool)
