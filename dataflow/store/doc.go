// Package store is what the dataflow asks of a disk: files that are written once.
// They hold the runs of arrangements, and whatever else has outgrown memory.
// records.go has the checksummed framing that all but runs use.
package store
