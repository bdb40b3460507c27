//go:build !linux

package files

// stat does not tell when a file was born.
var stat = statPortably
