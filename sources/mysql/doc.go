// Package mysql is the MYSQL source: a snapshot of a table, then its changes from the binary log, by GTID.
//
// Start with session.go, which is one connection's work for all the sources of a server.
// snapshot.go finds the position of a snapshot, decode.go reads events, and value.go spells values.
package mysql
