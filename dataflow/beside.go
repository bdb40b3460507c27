package dataflow

// GoBeside starts so many goroutines for work of a millisecond or so, which the caller shares.
// It is worth a few system calls to have them run at once, and not after the caller is through.
func GoBeside(goroutines int, work func()) {
	callers := currentCore()
	for range goroutines {
		go func() {
			if currentCore() == callers {
				leaveCore(callers)
			}
			work()
		}()
	}
	// The runtime keeps the latest goroutine for this thread, and another takes it only after a sleep.
	go func() {}()
	// The system may have queued the thread that it woke behind this one, though another core is idle.
	yieldCore()
}
