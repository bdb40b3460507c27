// Package copyin decodes the data of COPY FROM STDIN, in PostgreSQL's text and
// CSV formats, straight into vectors. Start with stream.go.
package copyin
