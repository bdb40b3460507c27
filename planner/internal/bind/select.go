package bind

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// block is a SELECT being bound.
type block struct {
	scope    *scope
	grouping *grouping
	windows  windowing
	// targets has the select list, and then what only ORDER BY needs.
	targets []Column
	// positions has the place in the text of each item of the select list.
	positions []int
}

// sortTarget orders by the target at an index.
type sortTarget struct {
	ast.SortKey
	index int
}

func (b *Binder) selectBlock(n *ast.Select, from fromItem, orderBy []ast.SortKey) *Relation {
	s := &block{scope: from.scope, grouping: &grouping{inputs: &logical.Project{}}}
	s.grouping.arrival = from.arrival
	grouped := context{scope: s.scope, grouping: s.grouping, windows: &s.windows, allowsSets: true}
	b.nameWindows(grouped, n.Windows)
	b.selectList(s, grouped, n.Targets)
	input := from
	input.node = logical.Filtered(from.node, b.conditions(context{scope: s.scope, clause: "WHERE"}, n.Where, "WHERE"))
	var having *logical.Expr
	if n.Having != nil {
		// It stays whole until it is matched with GROUP BY, where a key may be an AND.
		having = b.condition(context{scope: s.scope, clause: "HAVING", grouping: s.grouping}, n.Having, "HAVING")
	}
	order := b.orderBy(s, grouped, orderBy)
	distinctOn := b.distinctOn(s, grouped, n.DistinctOn, order)
	b.groupBy(s, n.GroupBy, n.GroupDistinct)
	if b.err != nil {
		return noRelation()
	}
	if len(s.grouping.calls) > 0 {
		b.refuseAggregateOfRounds(from.node)
	}
	if len(n.GroupBy) > 0 || having != nil || !s.grouping.results.Empty() {
		input = fromItem{node: b.groups(s, input.node, having)}
	}
	input.node = b.computeWindows(&s.windows, input.node, input.arrival)
	if len(distinctOn) > 0 {
		return b.firstOfEach(s, input, distinctOn, order)
	}
	if !n.Distinct {
		return b.project(s, input, order)
	}
	for _, key := range order {
		if key.index >= len(s.positions) {
			b.Failf(start(key.Expr), sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	for i, target := range s.targets {
		s.targets[i].Expr = b.comparable(target.Expr, "an equality", s.positions[min(i, len(s.positions)-1)])
	}
	r := b.project(s, fromItem{node: input.node}, order)
	r.Node, r.arrival = b.distinct(r.Node, appendNew(nil, r.IDs()...)), nil
	return r
}

// conditions binds a clause, which may be absent, as its conjuncts.
func (b *Binder) conditions(c context, e ast.Expr, construct string) []*logical.Expr {
	if e == nil {
		return nil
	}
	var conditions []*logical.Expr
	for _, condition := range b.condition(c, e, construct).Conjuncts() {
		conditions = append(conditions, asFilter(condition))
	}
	return conditions
}

func (b *Binder) selectList(s *block, c context, targets []ast.Target) {
	for _, target := range targets {
		star, ok := target.Expr.(*ast.Star)
		if !ok {
			e := b.expr(c, target.Expr)
			s.targets = append(s.targets, Column{cmp.Or(target.Alias, b.resultName(target.Expr)), e})
			b.trace.noteName(target.Expr, s.targets[len(s.targets)-1].Name)
			s.positions = append(s.positions, start(target.Expr))
		} else {
			for _, column := range b.star(c, star) {
				if column.Expr.Op == logical.OpColumn && b.unlisted.Has(column.Expr.Column) {
					continue
				}
				s.targets = append(s.targets, Column{column.Name, placed(column.Expr, star.Position())})
				s.positions = append(s.positions, star.Position())
			}
		}
		if b.tooWide(len(s.targets)) {
			return
		}
	}
}

func (b *Binder) tooWide(columns int) bool {
	if columns > maxResultColumns {
		b.Failf(0, sqlerr.TooManyColumns, "target lists can have at most %d entries", maxResultColumns)
	}
	return columns > maxResultColumns
}

func (b *Binder) star(c context, star *ast.Star) []Column {
	if star.Table != "" || star.Row != nil {
		return b.starColumns(c, star)
	}
	s := c.scope
	if len(s.tables) == 0 && len(s.columns) == 0 {
		b.Failf(star.Position(), sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	return b.noteReads(s.columns)
}

// targetFor returns the item of the select list that e names by position or by
// alias, or -1. A name among shadowing is not taken for an alias.
func (b *Binder) targetFor(s *block, e ast.Expr, clause string, shadowing []Column) int {
	found := -1
	switch n := e.(type) {
	case *ast.Literal:
		ordinal, err := strconv.ParseInt(n.Text, 10, 32)
		if n.Kind != ast.NumberLiteral || err != nil {
			b.Failf(n.Position(), sqlerr.SyntaxError, "non-integer constant in %s", clause)
		} else if ordinal < 1 || int(ordinal) > len(s.positions) {
			b.Failf(n.Position(), sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, ordinal)
		} else {
			found = int(ordinal) - 1
		}
	case *ast.ColumnRef:
		if n.Table != "" || slices.ContainsFunc(shadowing, func(column Column) bool { return column.Name == n.Name }) {
			break
		}
		for i, target := range s.targets[:len(s.positions)] {
			if target.Name == n.Name && found < 0 {
				found = i
			} else if target.Name == n.Name && !target.Expr.Equal(s.targets[found].Expr) {
				b.Failf(n.Position(), sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, n.Name)
			}
		}
	}
	return found
}

func (b *Binder) orderBy(s *block, c context, keys []ast.SortKey) []sortTarget {
	var order []sortTarget
	for _, key := range keys {
		order = append(order, sortTarget{key, b.sortable(s, c, key.Expr, "ORDER BY")})
		if b.tooWide(len(s.targets)) {
			return nil
		}
	}
	return order
}

// sortable returns the index of the target that e names or equals, adding one if need be.
func (b *Binder) sortable(s *block, c context, e ast.Expr, clause string) int {
	i := b.targetFor(s, e, clause, nil)
	if i < 0 {
		bound := b.expr(c, e)
		if i = slices.IndexFunc(s.targets, func(target Column) bool { return target.Expr.Equal(bound) }); i < 0 {
			i, s.targets = len(s.targets), append(s.targets, Column{Expr: bound})
		}
	}
	s.targets[i].Expr = b.comparable(s.targets[i].Expr, "an ordering", start(e))
	return i
}

// project computes the targets of a block. With no order of its own, the result
// keeps that of its input.
func (b *Binder) project(s *block, input fromItem, order []sortTarget) *Relation {
	project := &logical.Project{}
	for i, target := range s.targets {
		if target.Expr.Type.Kind == types.Unknown {
			continue
		}
		id := b.Plan.Compute(project, target.Name, target.Expr)
		// EXPLAIN shows an aggregate under the name that the query gives it.
		if s.grouping != nil && (s.grouping.results.Has(id) || s.windows.results.Has(id)) && target.Name != "" {
			b.Plan.Column(id).Name = target.Name
		}
		s.targets[i].Expr = b.Plan.Read(id)
	}
	items := slices.Clone(project.Items)
	r := &Relation{Node: b.withSets(project, input.node), Columns: s.targets[:len(s.positions)], positions: s.positions}
	if r.Order = s.sortKeys(order); len(order) == 0 {
		r.Order = input.order
	}
	r.arrival = arrivalOf(project, items, input)
	given := logical.SetOf(project.Output()...)
	for _, key := range slices.Concat(input.order, r.arrival) {
		if !given.Has(key.Column) {
			given.Add(b.Plan.Compute(project, "", b.Plan.Read(key.Column)))
		}
	}
	return r
}

// sortKeys returns an order of targets that are columns by now.
func (s *block) sortKeys(order []sortTarget) (keys []logical.SortKey) {
	for _, key := range order {
		keys = append(keys, logical.SortKey{Column: s.targets[key.index].Expr.Column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	return keys
}

// distinct keeps one row for each value of keys.
func (b *Binder) distinct(input logical.Node, keys []logical.ColumnID) logical.Node {
	if len(keys) == 0 {
		return &logical.TopK{Input: input, Limit: 1}
	}
	return &logical.Reduce{Input: input, Keys: slices.Clone(keys)}
}
