// Package engine is the database: sessions run statements, the sequencer turns
// writes into durable epochs, and sources, sinks and subscriptions run beside
// them. Start with engine.go and sequencer.go for the way of a change, and with
// session.go and execute.go for the way of a statement.
package engine
