// Package sources is the contract between the engine and the connectors that
// bring changes in. Each connector is a sub-package, listed in sources/registry.
// Start with source.go.
package sources
