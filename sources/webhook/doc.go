// Package webhook is the WEBHOOK source, whose rows are posted to it. Each request
// is checked and decoded on its own goroutine (handler.go), and those that are
// waiting share a commit (run.go), along with their idempotency keys (keys.go).
package webhook
