// Package sourcetest is an in-memory sources.Host for the tests of connectors.
// It refuses what the engine would, and outlives the runs that it hosts, as a
// data directory does. Start with host.go.
package sourcetest
