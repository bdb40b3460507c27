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
	grouped := context{scope: s.scope, grouping: s.grouping}
	b.selectList(s, grouped, n.Targets)
	node := logical.Filtered(from.node, b.conditions(context{scope: s.scope, clause: "WHERE"}, n.Where, "WHERE"))
	var having []*logical.Expr
	if n.Having != nil {
		// It stays whole until it is matched with GROUP BY, where a key may be an AND.
		having = append(having, b.condition(grouped, n.Having, "HAVING"))
	}
	order := b.orderBy(s, grouped, orderBy)
	distinctOn := b.distinctOn(s, grouped, n.DistinctOn, order)
	b.groupBy(s, n.GroupBy)

	inherited := from.order
	if len(n.GroupBy) > 0 || n.Having != nil || len(s.grouping.calls) > 0 {
		for i, target := range s.targets {
			s.targets[i].Expr = b.overGroups(s, target.Expr)
		}
		if having != nil {
			having = b.overGroups(s, having[0]).Conjuncts()
		}
		s.grouping.inputs.Input = node
		node, inherited = logical.Filtered(b.reduce(s.grouping), having), nil
	}
	if len(distinctOn) > 0 {
		return b.firstOfEach(s, node, distinctOn, order)
	}
	if !n.Distinct {
		return b.project(s, node, order, inherited)
	}
	for _, key := range order {
		if key.index >= len(s.positions) {
			b.Failf(start(key.Expr), sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	for i, target := range s.targets {
		s.targets[i].Expr = b.typed(target.Expr)
	}
	r := b.project(s, node, order, nil)
	r.Node = b.distinct(r.Node)
	return r
}

// conditions binds a clause, which may be absent, as its conjuncts.
func (b *Binder) conditions(c context, e ast.Expr, construct string) []*logical.Expr {
	if e == nil {
		return nil
	}
	return b.condition(c, e, construct).Conjuncts()
}

func (b *Binder) selectList(s *block, c context, targets []ast.Target) {
	for _, target := range targets {
		star, ok := target.Expr.(*ast.Star)
		if !ok {
			e := b.expr(c, target.Expr)
			s.targets = append(s.targets, Column{cmp.Or(target.Alias, b.resultName(target.Expr)), e})
			s.positions = append(s.positions, start(target.Expr))
		} else {
			for _, column := range b.star(c, star) {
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
	return s.columns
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
	s.targets[i].Expr = b.typed(s.targets[i].Expr)
	return i
}

// project computes the targets of a block. With no order of its own, the result
// keeps the inherited one.
func (b *Binder) project(s *block, input logical.Node, order []sortTarget, inherited []logical.SortKey) *Relation {
	project := &logical.Project{Input: input}
	for i, target := range s.targets {
		if target.Expr.Type.Kind == types.Unknown {
			continue
		}
		id := b.Plan.Compute(project, target.Name, target.Expr)
		// EXPLAIN shows an aggregate under the name that the query gives it.
		if s.grouping != nil && s.grouping.results.Has(id) && target.Name != "" {
			b.Plan.Column(id).Name = target.Name
		}
		s.targets[i].Expr = b.Plan.Read(id)
	}
	r := &Relation{Node: project, Columns: s.targets[:len(s.positions)], positions: s.positions}
	for _, key := range order {
		r.Order = append(r.Order, logical.SortKey{Column: s.targets[key.index].Expr.Column, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	if len(order) == 0 {
		r.Order = inherited
		for _, key := range inherited {
			b.Plan.Compute(project, "", b.Plan.Read(key.Column))
		}
	}
	return r
}

// distinct keeps one of each set of equal rows.
func (b *Binder) distinct(input logical.Node) logical.Node {
	keys := input.Output()
	if len(keys) == 0 {
		return &logical.TopK{Input: input, Limit: 1}
	}
	return &logical.Reduce{Input: input, Keys: slices.Clone(keys)}
}
