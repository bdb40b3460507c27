package bind

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// distinctOn returns the target for each item of DISTINCT ON. ORDER BY must name
// all of them before it names anything else.
func (b *Binder) distinctOn(s *block, c context, items []ast.Expr, order []sortTarget) (targets []int) {
	for _, item := range items {
		if targets = append(targets, b.sortable(s, c, item, "DISTINCT ON")); b.tooWide(len(s.targets)) {
			return nil
		}
	}
	other := slices.IndexFunc(order, func(key sortTarget) bool { return !slices.Contains(targets, key.index) })
	for i, target := range targets {
		if other >= 0 && !slices.ContainsFunc(order[:other], func(key sortTarget) bool { return key.index == target }) {
			b.Failf(start(items[i]), sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
	return targets
}

// firstOfEach computes a block, and keeps the first row for each value of some targets.
func (b *Binder) firstOfEach(s *block, input fromItem, targets []int, order []sortTarget) *Relation {
	r := b.project(s, input, order)
	first := &logical.TopK{Input: r.Node, Limit: 1}
	for _, target := range targets {
		first.Keys = appendNew(first.Keys, s.targets[target].Expr.Column)
	}
	first.Order = slices.DeleteFunc(slices.Clone(r.Order), func(key logical.SortKey) bool { return slices.Contains(first.Keys, key.Column) })
	r.Node = first
	return r
}
