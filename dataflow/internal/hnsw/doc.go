// Package hnsw finds near vectors in a hierarchical navigable small-world graph (Malkov and Yashunin, 2016).
// The graph is nothing but entries of three arrangements, so it has their versions, undo, overlays, eviction
// and checkpoints. A deletion mends the graph around the vector at once, and leaves no tombstone.
//
// Start at graph.go, which has the format, and then read search.go, insert.go and remove.go.
package hnsw
