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
	input.order = nil
	sorted := slices.Clone(targets)
	for _, key := range order {
		sorted = append(sorted, key.index)
	}
	generates := func(i int) bool { return hasSet(s.targets[i].Expr) }
	if len(order) == 0 || slices.ContainsFunc(sorted, generates) || !slices.ContainsFunc(s.targets, func(target Column) bool { return hasSet(target.Expr) }) {
		r := b.project(s, input, order)
		r.Node = firstRows(r.Node, s, targets, slices.Concat(r.Order, b.WrittenOrder(r)))
		return r
	}
	// As in PostgreSQL, sets that nothing sorts by are expanded for the rows that are kept.
	keyed := b.Plan.Keep(input.node, input.node.Output())
	for _, i := range sorted {
		s.targets[i].Expr = b.Plan.Read(b.Plan.Compute(keyed, s.targets[i].Name, s.targets[i].Expr))
	}
	input.node = firstRows(keyed, s, targets, s.sortKeys(order))
	return b.project(s, input, order)
}

// firstRows keeps a row for each value of some targets, which are columns of input.
func firstRows(input logical.Node, s *block, targets []int, order []logical.SortKey) logical.Node {
	first := &logical.TopK{Input: input, Limit: 1}
	for _, target := range targets {
		first.Keys = appendNew(first.Keys, s.targets[target].Expr.Column)
	}
	first.Order = slices.DeleteFunc(order, func(key logical.SortKey) bool { return slices.Contains(first.Keys, key.Column) })
	return first
}
