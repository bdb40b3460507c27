// Package eval evaluates scalar expressions over batches. An error belongs to a
// row, not to the batch. Start with Projection in projection.go; expr.go has
// the evaluators.
package eval
