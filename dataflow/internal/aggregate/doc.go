// Package aggregate keeps sums exactly, so that a retraction undoes an insertion
// to the last bit. The state of a group is its row count and a short list of
// terms, each an integer sum under a label; states combine by adding terms.
// Start with state.go. partial.go turns values into terms, and result.go turns
// terms into results.
package aggregate
