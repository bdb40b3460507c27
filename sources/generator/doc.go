// Package generator is the GENERATOR source: made-up rows for demonstrations
// and tests. A row is a function of its number, the seed and the time of the
// first start, so the whole state is that time and a count. Start with
// generator.go; series.go and nexmark.go define the rows.
package generator
