//go:build amd64 || arm64

package prefetch

import "unsafe"

// Lines asks for the cache lines of so many bytes, and waits for none. It reads nothing, so it may pass the end of an object.
//
//go:noescape
func Lines(start unsafe.Pointer, bytes int)
