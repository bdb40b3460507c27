package rules

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// placeSemiJoins moves a semi or anti join beneath some inner joins, to the one input
// that it asks about, unless those joins leave it fewer rows than that input has.
func placeSemiJoins(q *logical.Query) {
	e := estimate.New(q)
	if e == nil {
		return
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Join)
		if !ok || !n.FiltersLeft() || !allHarmless(n.Conditions) {
			return node
		}
		asked := logical.ColumnsOf(n.Conditions...).Union(equatedColumns(n.Keys)).Intersection(outputSet(n.Left))
		joins, place := n.Left, inputWith(&n.Left, asked)
		// A join on a foreign key leaves as many rows as it is given, within the error of an estimate.
		const slack = 1.2
		if place != nil && place != &n.Left && e.Rows(*place) <= slack*e.Rows(joins) {
			n.Left, *place = *place, n
			return joins
		}
		return node
	})
}

// inputWith returns the place of the input, of a run of inner joins, that has all of some columns; or nil.
func inputWith(place *logical.Node, columns logical.ColumnSet) *logical.Node {
	n, ok := (*place).(*logical.Join)
	if !ok || n.Kind != plan.Inner {
		return place
	}
	for _, input := range n.Inputs() {
		if columns.SubsetOf(outputSet(*input)) {
			return inputWith(input, columns)
		}
	}
	return nil
}
