// Package teststore is a store.Store in memory, for tests that checkpoint and evict.
package teststore
