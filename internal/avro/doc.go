// Package avro reads and writes Avro messages in the framing of a Confluent-style schema
// registry. A message is read by turning it into JSON with PostgreSQL's spelling of each
// value, so that its fields find their columns and types just as those of JSON do. Start
// with transcode.go; shape.go says what a schema's types mean, and encode.go writes rows.
package avro
