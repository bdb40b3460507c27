// Package file is the FILE sink: a relation's changes, appended to a local file
// as CSV or JSON lines. Its state is the committed length with a fingerprint,
// and opening cuts the file back to that length, so no change is written twice.
// Start with file.go.
package file
