// Package spill keeps what connectors hold within a memory budget. Each has an
// Account, by which it sizes its buffers and is blamed for what it holds. A Table and a Log
// move to temporary files when all accounts together hold too much. Start at account.go.
package spill
