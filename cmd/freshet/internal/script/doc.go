// Package script runs SQL scripts on an engine, as psql would on a server.
// Read cuts a script into statements, with variables filled in and COPY data
// set aside; a Runner runs them; a Message points at the line that failed.
// apply.go runs only what is new in a script that a database has seen before.
package script
