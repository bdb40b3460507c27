// Package endtoend tests Freshet as users meet it: the built binary, driven by
// signals, files and the real psql, with PostgreSQL as the oracle. It holds only
// tests, which run the binary through internal/testbinary.
package endtoend
