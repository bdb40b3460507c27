// Package distance measures between two values of the type vector: float32
// elements, little-endian, at any alignment. A view retracts a row by computing
// it again, perhaps on another machine, so every processor gives the same bits:
// portable.go defines the order of the additions, and the assembly follows it.
// Start at distance.go.
package distance
