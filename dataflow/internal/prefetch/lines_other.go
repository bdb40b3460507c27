//go:build !amd64 && !arm64

package prefetch

import "unsafe"

func Lines(unsafe.Pointer, int) {}
