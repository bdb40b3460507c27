//go:build !linux

package arrangement

import "unsafe"

func preferHugePages(unsafe.Pointer, int) {}
func forgoHugePages()                     {}
