package testserver

import "testing"

// Pgbench returns the path of pgbench.
func Pgbench(tb testing.TB) string {
	tb.Helper()
	path, err := FindPgbench()
	require(tb, err)
	return path
}

// FindPgbench is Pgbench outside a test.
func FindPgbench() (string, error) { return postgresProgram("pgbench") }
