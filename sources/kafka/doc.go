// Package kafka is the KAFKA source. Each partition's next offset is stored in the epoch
// that has the rows before it, and nothing else decides where reading goes on. Start with
// run.go, which commits what the goroutines of pipeline.go fetch and decode ahead of it.
package kafka
