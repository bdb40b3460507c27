//go:build amd64 || arm64

package arrangement

import "unsafe"

// prefetch asks for the cache lines of so many bytes, and waits for none. It reads nothing, so it may pass the end of an object.
//
//go:noescape
func prefetch(start unsafe.Pointer, bytes int)
