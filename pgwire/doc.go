// Package pgwire serves an engine over PostgreSQL's protocol, version 3.0, and
// does nothing else. Start with server.go, then connection.go; simple.go and
// extended.go have the two ways to send a query.
package pgwire
