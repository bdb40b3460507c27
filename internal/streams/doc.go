// Package streams tests the binary against the systems that it reads and writes
// as they change: Kafka, PostgreSQL, MySQL and HTTP. It has only tests, which
// `make streams` runs.
package streams
