// Package mysql parses MySQL's dialect into package ast, with TiDB's grammar.
//
// Start at parse.go. The planner knows only PostgreSQL's rules, so each MySQL
// operator and function is spelled out in those terms here. Where that depends
// on the types of its arguments, it becomes an ast.ByType, and coerce.go has
// MySQL's implicit casts. What cannot be spelled out calls a mysql_ function of
// package functions.
package mysql
