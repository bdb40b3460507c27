// Package registry lists the kinds of sink. A new connector adds one line to
// registry.go.
package registry
