// Package arrangement holds all operator state. An Arrangement maps keys to
// versioned byte values in pointer-free slabs. An accumulator arrangement uses
// those values directly; hash and ordered arrangements keep a sorted group of
// counted items in each, which grows into a B+tree of pages. Versions, undo,
// overlays, checkpoints and eviction are written once, below both.
//
// Operators use only Handle (handle.go, group.go, merge.go) and Changes
// (changes.go). Start there, then read arrangement.go and undo.go for memory,
// and flush.go, run.go and evict.go for the disk.
package arrangement
