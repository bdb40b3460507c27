// Package dataflow keeps collections up to date. A Graph holds the operators of
// every view and the arrangements that they share; its one owner steps changes
// through it and publishes epochs, while any goroutine reads a Snapshot. The
// same operators fill new views, answer one-off queries and run over a Fork.
//
// Start with graph.go, then run.go for how operators are driven, and build.go
// for how a plan becomes operators. Each operator's file opens with its rule.
// flush.go, relieve.go and overflow.go keep state and changes within memory.
package dataflow
