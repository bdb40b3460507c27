// Package parquet reads Parquet files into vectors and writes batches as
// Parquet. It uses parquet-go for the format's structures and bit packing, and
// walks pages itself, so that no value is boxed and no size that a file claims
// is trusted. Reading goes from file.go and schema.go through reader.go to
// row_group.go, column.go and page.go; decoder.go fits it to the FILES source.
// Writing starts in writer.go, and its types are in writer_types.go.
package parquet
