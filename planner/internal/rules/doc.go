// Package rules improves a logical plan. Each named rule has a file, and rules.go
// gives their order. Those that use package estimate do nothing without samples. No rule needs another to have run, so any subset
// of them gives a correct plan.
//
// Every rule keeps two promises. An expression that is not Harmless is never
// shown a row that the query as written would not show it, so a rewrite raises
// no new error. A volatile call is never duplicated.
package rules
