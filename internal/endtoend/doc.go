// Package endtoend tests Freshet as users meet it: the built binary, driven by
// signals, files and the real psql, with PostgreSQL as the oracle. It holds only
// tests; process_test.go and server_test.go have what they share.
package endtoend
