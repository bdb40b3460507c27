// Package registry lists the kinds of source. A new connector adds one line to
// registry.go.
package registry
