// Package kafka speaks to Kafka with the guarantees that exactly-once needs. It uses
// kafka-go's messages, codecs, SASL and partitioner, but not its reader, which returns
// aborted records, or its writer, which has no transactions. Fetch and Metadata are
// encoded here, since kafka-go's versions of them know no topic ids and copy every
// record. Start with client.go; fetch.go reads, and producer.go writes.
package kafka
