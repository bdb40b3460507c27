package logical

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Sample is a random part of a relation.
type Sample struct {
	// Rows has at least one row, with all of the relation's columns.
	Rows *batch.Batch
	// Total is about how many rows the relation has.
	Total float64
	// Passing counts those of Rows for which a condition is true.
	Passing func(condition plan.Expr) int
}
