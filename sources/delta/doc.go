// Package delta is the DELTA source: a table's snapshot, then each of its
// commits as one epoch. It keeps the rows that it read from each data file, so it
// can take them back when the file is long gone. Start with run.go, then
// advance.go; state.go has what is stored.
package delta
