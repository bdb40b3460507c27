package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// probeTables has a join on a relation's key or index filter its few matches
// afterwards, where filtering first would scan the relation and hold a copy of much of it.
func probeTables(q *logical.Query) {
	e := estimate.New(q)
	if e == nil {
		return
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Join)
		if !ok || n.Kind != plan.Inner || len(n.Ranges) > 0 {
			return node
		}
		for side, input := range n.Inputs() {
			t := asTableInput(q, *input)
			if t == nil || len(t.conditions) == 0 {
				continue
			}
			key := t.keptKey(q, keyColumns(n, side))
			if key != nil && unfilteredCost(e.Rows(t.scan), e.Rows(*input), pairsOf(e, n)) < arrangingCost(e.Rows(t.scan), e.Rows(*input)) {
				place := func(k logical.JoinKey) int {
					return slices.Index(key, t.ordinalsOf([]logical.ColumnID{[2]logical.ColumnID{k.Left, k.Right}[side]})[0])
				}
				slices.SortFunc(n.Keys, func(a, b logical.JoinKey) int { return place(a) - place(b) })
				columns := n.Output()
				t.unfilter(q, n, side, t.scan.Ordinals)
				return q.Keep(n, columns)
			}
		}
		return node
	})
}

// arrangingCost is that of scanning a relation and arranging the rows that its filter keeps.
func arrangingCost(scanned, kept float64) float64 { return scanCost*scanned + kept }

// unfilteredCost is that of the further pairs that a join makes if it filters a relation afterwards.
func unfilteredCost(scanned, kept, pairs float64) float64 {
	return pairCost * pairs * (scanned/kept - 1)
}

// pairsOf returns how many pairs the keys of a join match.
func pairsOf(e *estimate.Estimator, n *logical.Join) float64 {
	return e.Pairs(estimate.Side{Rows: e.Rows(n.Left), Columns: keyColumns(n, 0)}, estimate.Side{Rows: e.Rows(n.Right), Columns: keyColumns(n, 1)})
}
