// Package estimate tells how many rows each node of a logical plan has, from
// samples of the relations. What it cannot tell is NaN, which fails every
// comparison, so a rule that looks for a gain finds none. Start reading at rows.go.
package estimate
