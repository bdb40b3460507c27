// Package sinks is the contract between the engine and the connectors that send
// changes out. Each connector is a sub-package, listed in sinks/registry. Start
// with sink.go.
package sinks
