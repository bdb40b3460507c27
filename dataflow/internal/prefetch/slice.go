package prefetch

import "unsafe"

// Slice asks for all of s.
func Slice[T any](s []T) {
	if len(s) > 0 {
		Lines(unsafe.Pointer(&s[0]), len(s)*int(unsafe.Sizeof(s[0])))
	}
}
