// Package storage is the data directory: the epoch log, catalog records and
// connectors' state, in Pebble. Values are opaque to it. keys.go has the layout,
// epoch.go the atomic write, and replay.go the way back.
package storage
