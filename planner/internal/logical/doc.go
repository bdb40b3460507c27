// Package logical is the bound plan: relational algebra whose names and types
// are resolved, and whose columns have ids that are unique in the query, so
// that a rewrite never renumbers anything. Expressions are immutable. Nodes form
// a tree that belongs to one Query, and rules change it in place. Start with
// node.go and expr.go; facts.go derives keys and nullability.
package logical
