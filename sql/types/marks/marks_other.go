//go:build !amd64

package marks

// Find is findPortably.
func Find(marks []uint32, data []byte, a, b byte) (count int, high bool) {
	return findPortably(marks, data, a, b)
}
