// Package storage is the data directory: the epoch log, catalog records, connectors'
// state and the checkpoint in Pebble, and beside it the files that those name. Values
// are opaque to it. keys.go has the layout, epoch.go and checkpoint.go the atomic
// writes, and replay.go the way back. room.go keeps the disk from filling, shield.go
// keeps its failures from Pebble, and verify.go looks for damage. backup.go and restore.go
// copy it all.
package storage
