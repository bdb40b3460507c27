// Package plan is the physical plan: what the planner hands to the dataflow,
// with nothing left to decide. Columns are positions and every type is resolved.
// Plans are immutable. Start with Node in node.go, then Expr in expr.go.
package plan
