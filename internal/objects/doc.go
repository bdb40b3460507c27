// Package objects reads and writes whole files in a local directory or under a
// prefix of an S3 bucket, behind one interface. Start with store.go.
package objects
