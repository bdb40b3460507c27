// Package lineage answers EXPLAIN ROW. Nothing is recorded as rows flow: it walks a query as it was written from the top down,
// and asks ordinary one-off queries which rows of each step's input lead to those that are wanted of the step.
//
// behind.go traces rows that are there, and lost.go a condition that no row meets. tracer.go has the queries.
package lineage
