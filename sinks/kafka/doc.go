// Package kafka is the KAFKA sink. Each commit is a Kafka transaction that has whole epochs
// and, in a compacted topic beside them, a record of the last one. So a reader of committed
// records sees each change once. Start with writer.go; progress.go has the record.
package kafka
