package dataflow

import "syscall"

// yieldCore lets a thread that is waiting for this core have it. Otherwise a writer
// that wakes there waits out the rest of a scan's time slice, which is milliseconds.
func yieldCore() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
