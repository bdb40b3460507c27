// Package functions holds SQL's scalar functions, operators and casts as kernels
// over vectors, and chooses among overloads by PostgreSQL's rules. Start with
// function.go. To add a function, add a line to its family's table, built with
// the helpers of kernel.go; a new family also needs a line in registry.go.
package functions
