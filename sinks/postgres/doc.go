// Package postgres is the POSTGRES sink. It keeps a table equal to a relation, or
// appends its changes, in transactions that also move a row of progress. Start
// with writer.go; progress.go has the fencing, and keyed.go and keyless.go the SQL.
package postgres
