// Package discard is the DISCARD sink, which takes a relation's changes and keeps
// none. It shows what a query costs without a destination.
package discard
