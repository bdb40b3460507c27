// Package engine is the database: sessions run statements, the sequencer turns
// writes into durable epochs, and sources, sinks and subscriptions run beside
// them. Start with engine.go and sequencer.go for the way of a change, and with
// session.go and execute.go for the way of a statement, which goes on in write.go
// for one that changes rows and in define.go for one that changes the catalog.
package engine
