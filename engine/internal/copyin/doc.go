// Package copyin decodes the data of COPY FROM STDIN, in PostgreSQL's text, CSV
// and binary formats, straight into vectors. Start with stream.go.
package copyin
