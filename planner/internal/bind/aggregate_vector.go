package bind

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// vectorAggregates has the folds that give a sum or an average of vectors: from
// that of each dimension for a group, and from the vectors for a window's frame.
var vectorAggregates = map[plan.AggregateFunc]struct{ ofDimensions, ofVectors *functions.Function }{
	plan.Sum: {functions.JoinSums, functions.SumVectors},
	plan.Avg: {functions.JoinAverages, functions.AverageVectors},
}

// reduceByDimension computes sums and averages of one column of vectors. It keeps totals for
// each dimension of each group, so a change costs the length of a vector and not the size of its group.
func (b *Binder) reduceByDimension(input logical.Node, keys []logical.ColumnID, calls []aggregateCall) logical.Node {
	column := func(name string, kind types.Kind) logical.ColumnID {
		return b.Plan.NewColumn(logical.Column{Name: name, Type: types.Of(kind)})
	}
	element, dimension, count := column("element", types.Float4), column("dimension", types.Int8), column("count", types.Int8)
	totals := &logical.Reduce{
		Input: &logical.Generate{Input: input, Ordinal: dimension, Sets: []logical.SetCall{{ID: element, Function: functions.VectorElements, Args: calls[0].args}}},
		Keys:  append(slices.Clone(keys), dimension), Aggregates: []logical.Aggregate{{ID: count, Func: plan.CountRows}},
	}
	joined := &logical.OrderedReduce{Input: totals, Keys: keys, Order: []logical.SortKey{{Column: dimension}}}
	for _, call := range calls {
		fold := vectorAggregates[call.function].ofDimensions
		total := column("total", fold.Args[0])
		totals.Aggregates = append(totals.Aggregates, logical.Aggregate{ID: total, Func: call.function, Arg: element})
		joined.Calls = append(joined.Calls, logical.OrderedCall{ID: call.id, OrderedFunction: plan.OrderedFunction{Fold: fold}, Args: []logical.ColumnID{total, count}})
	}
	return joined
}
