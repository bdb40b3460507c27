//go:build !amd64 && !arm64

package arrangement

import "unsafe"

func prefetch(unsafe.Pointer, int) {}
