// Package pgclient is what the connectors for PostgreSQL share: connecting by
// a URL alone (config.go), the names of tables (table.go), and what another
// server's errors mean here (errors.go).
package pgclient
