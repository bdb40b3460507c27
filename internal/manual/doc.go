// Package manual tests README.md and docs/: it runs their examples against the
// binary, and follows their links. Start with examples_test.go. docs/testing.md
// says what each kind of code block means.
package manual
