// Package batch holds changes in flight, as typed columns with a diff for each
// row, and their two serial forms: packed rows for state (pack.go) and columnar
// records for the log (record.go). Start with batch.go.
package batch
