// Package postgres parses PostgreSQL's dialect into package ast. PostgreSQL's
// own grammar reads the standard statements, and a converter turns its tree
// into ours, refusing by name whatever ours cannot hold. The streaming
// statements are read from the same scanner's tokens, and hand their queries,
// names and column lists back to the grammar. Start with parse.go.
package postgres
