// Package testbinary builds the freshet binary for a package of tests, and runs
// it as users do. Tests import it with a dot. Start with process.go.
package testbinary
