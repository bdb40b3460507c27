// Package testserver starts the real servers that tests and benchmarks compare
// against, each on a free loopback port. A test that needs a missing program is
// skipped, unless FRESHET_REQUIRE_SERVERS=1 makes that a failure. Start with
// Postgres in postgres.go, MySQL in mysql.go, and MinIO in minio.go. Model in
// model.go is a stand-in for a model server.
package testserver
