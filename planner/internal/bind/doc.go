// Package bind turns syntax into a logical plan, by PostgreSQL's rules for
// scopes, types and the names of result columns, and with its errors. It does
// not optimise. Start with Binder, then query.go, select.go and expr.go.
package bind
