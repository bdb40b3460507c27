// Package sqlerr is the error that clients see: a SQLSTATE, a message, and
// where known a position, a detail and a hint that says what to do. Start with
// Error in error.go; codes.go lists the SQLSTATEs in use.
package sqlerr
