// Package file is the FILE sink: CSV, JSON lines or Parquet, local or on S3. It has
// three writers. Lines for a local file are appended (append.go). Where that is
// impossible, each commit is a file of its own (parts.go). The relation's present
// rows replace one file (replace.go). Start with file.go.
package file
