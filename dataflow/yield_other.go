//go:build !linux

package dataflow

func yieldCore() {}
