// Package script runs SQL scripts on an engine, as psql would on a server.
// Read cuts a script into statements, with variables filled in and COPY data
// set aside; a Runner runs them; a Message points at the line that failed.
package script
