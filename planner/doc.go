// Package planner turns a parsed statement into one that is ready to run. A
// query goes through three forms: the syntax tree; a logical plan, which
// internal/bind builds and internal/rules improves; and the physical plan of
// package plan, which internal/lower builds and internal/explain prints.
// Planning reads only the catalog and its options, and is deterministic. Start
// with the results in statement.go, then plan.go. Writes are in write.go, and
// statements that change the catalog start in define.go.
package planner
