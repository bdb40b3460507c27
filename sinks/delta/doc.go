// Package delta is the DELTA sink. Each commit of the table carries a marker
// with its last epoch, by which a restart skips what the table has already.
// Start with writer.go; rewrite.go takes rows out, and table.go shares the table
// with other writers.
package delta
