// Package unparse writes a stored definition as SQL in PostgreSQL's dialect that
// means the same today: with present names, stars spelled out, and schemas where a
// search path needs them. It binds the definition again and reads the binder's
// trace. Start at printer.go.
package unparse
