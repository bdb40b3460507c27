// Package options reads the WITH options of sources and sinks, so that every
// connector spells values and refuses mistakes in the same way. Start with
// Reader in options.go.
package options
