// Package backup keeps a stream of bytes in a directory or a bucket: as numbered
// parts, and a manifest of their checksums that is written last. What the bytes
// mean is for package storage. Start with manifest.go.
package backup
