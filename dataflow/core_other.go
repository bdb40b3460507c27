//go:build !linux

package dataflow

func yieldCore() {}

func currentCore() int { return 0 }
func leaveCore(int)    {}
