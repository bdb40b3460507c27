package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/estimate"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// shareArrangements has the joins that arrange one relation by the same key read it alike,
// with all of their columns and none of their filters, if one copy is less than theirs together.
func shareArrangements(q *logical.Query) {
	e := estimate.New(q)
	if e == nil {
		return
	}
	// outputs has the columns that each changed join had.
	outputs := map[logical.Node][]logical.ColumnID{}
	var changes []func()
	for _, readers := range sharableReaders(q) {
		whole := e.Rows(readers[0].scan)
		gain := -arrangingCost(whole, whole)
		var ordinals []int
		for _, r := range readers {
			kept := e.Rows(*r.join.Inputs()[r.side])
			gain += arrangingCost(whole, kept) - unfilteredCost(whole, kept, pairsOf(e, r.join))
			ordinals = append(ordinals, r.scan.Ordinals...)
		}
		slices.Sort(ordinals)
		ordinals = slices.Compact(ordinals)
		for i := 0; i < len(readers) && gain > 0; i++ {
			r := readers[i]
			outputs[r.join], changes = r.join.Output(), append(changes, func() { r.unfilter(q, r.join, r.side, ordinals) })
		}
	}
	// Each adds columns to the joins above it too, so none is made until all outputs are noted.
	for _, change := range changes {
		change()
	}
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if columns, changed := outputs[node]; changed {
			return q.Keep(node, columns)
		}
		return node
	})
}

// tableReader is a side of a join, which arranges a relation by the columns at key.
type tableReader struct {
	*tableInput
	join *logical.Join
	side int
	key  []int
}

// sharableReaders returns each group of several readers that could have one arrangement, and have none already.
func sharableReaders(q *logical.Query) (groups [][]tableReader) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Join)
		if !ok || len(n.Keys) == 0 || len(n.Ranges) > 0 {
			return node
		}
		for side, input := range n.Inputs() {
			t := asTableInput(q, *input)
			if t == nil || t.keptKey(q, keyColumns(n, side)) != nil {
				continue
			}
			// A semi join's first condition would make it count the matches of each row.
			takesConditions := n.Kind == plan.Inner || n.FiltersLeft() && side == 1 && len(n.Conditions) > 0
			if len(t.conditions) > 0 && !takesConditions {
				continue
			}
			r := tableReader{t, n, side, t.ordinalsOf(keyColumns(n, side))}
			i := slices.IndexFunc(groups, func(g []tableReader) bool {
				return g[0].scan.Relation.ID == t.scan.Relation.ID && slices.Equal(g[0].key, r.key)
			})
			if i < 0 {
				i, groups = len(groups), append(groups, nil)
			}
			groups[i] = append(groups[i], r)
		}
		return node
	})
	return slices.DeleteFunc(groups, func(readers []tableReader) bool { return len(readers) < 2 })
}
