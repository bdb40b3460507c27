// Package postgres is the POSTGRES source: a snapshot of a table, then its changes by logical replication.
//
// Start with session.go, which is one connection's work for all the sources of a database.
// decode.go reads pgoutput's messages, and shape.go notices the changes that they leave out.
package postgres
