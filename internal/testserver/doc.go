// Package testserver starts the real servers that tests and benchmarks compare
// against, each on a free loopback port. A test that needs a missing program is
// skipped, unless FRESHET_REQUIRE_SERVERS=1 makes that a failure. Start with
// Postgres in postgres.go, and MySQL in mysql.go.
package testserver
