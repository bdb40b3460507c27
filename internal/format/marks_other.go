//go:build !amd64

package format

func findMarks(marks []uint32, data []byte, a, b byte) (count int, high bool) {
	return findMarksPortably(marks, data, a, b)
}
