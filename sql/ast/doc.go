// Package ast is the syntax tree that every dialect's parser produces and the
// planner reads. It knows no parser library, and holds only what the planner
// can bind: a parser refuses the rest. Trees are immutable once parsed. Start
// with Statement in command.go, then query.go and expr.go.
package ast
