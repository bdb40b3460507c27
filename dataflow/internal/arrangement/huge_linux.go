package arrangement

import (
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// hugePages has the range of addresses in which they have been asked for. Finding a record among gigabytes
// of small pages takes longer than reading it. They are the process's, and so is the memory that they waste.
var hugePages struct {
	sync.Mutex
	first, end uintptr
	forgone    bool
}

// preferHugePages asks for them around some memory, before it is first touched.
func preferHugePages(start unsafe.Pointer, bytes int) {
	const huge = 2 << 20
	first, end := uintptr(start)&^(huge-1), (uintptr(start)+uintptr(bytes)+huge-1)&^(huge-1)
	h := &hugePages
	h.Lock()
	defer h.Unlock()
	if h.forgone {
		return
	}
	if h.first == 0 {
		h.first = first
	}
	h.first, h.end = min(h.first, first), max(h.end, end)
	advise(first, end, unix.MADV_HUGEPAGE)
	if bytes >= chunkSize/4 {
		// The heap may have had small pages there before.
		advise(first, end, unix.MADV_COLLAPSE)
	}
}

// forgoHugePages is for a process that is short of memory, since the runtime cannot give part of one back for good.
func forgoHugePages() {
	h := &hugePages
	h.Lock()
	defer h.Unlock()
	if !h.forgone {
		h.forgone = true
		advise(h.first, h.end, unix.MADV_NOHUGEPAGE)
	}
}

func advise(first, end, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, first, end-first, advice) // It is only advice.
}
