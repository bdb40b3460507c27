// Package lakehouse tests the connectors for files, S3 and Delta Lake in the
// built binary, against MinIO and Python's readers. It holds only tests, which
// run the binary through internal/testbinary.
package lakehouse
