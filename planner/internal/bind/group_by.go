package bind

import (
	"maps"
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// grouping collects the keys and aggregates of one SELECT.
type grouping struct {
	// inputs computes the keys and the aggregates' arguments.
	inputs *logical.Project
	keys   []logical.ColumnID
	// keyExprs has the expression of each key that GROUP BY names.
	keyExprs []logical.Item
	calls    []aggregateCall
	masks    []groupingMask
	// results has the column of each call and mask.
	results logical.ColumnSet
	// sets is nil if the one grouping set is keys, and there are no masks.
	sets keySets
	// direct lists the arguments that may read only keys.
	direct []*logical.Expr
	// arrival is that of the rows of FROM.
	arrival []logical.SortKey
	// named has the key of each target that GROUP BY names, by the target's number.
	named map[int]logical.ColumnID
}

func (b *Binder) groupBy(s *block, items []ast.Expr, distinct bool) {
	g := s.grouping
	g.named = map[int]logical.ColumnID{}
	sets := b.setsOfAll(s, items)
	if distinct {
		sets = sets.distinct()
	}
	if len(sets) > 1 || len(g.masks) > 0 {
		g.sets = sets
	}
}

// groupKey binds one expression in GROUP BY.
func (b *Binder) groupKey(s *block, item ast.Expr) logical.ColumnID {
	g, name := s.grouping, ""
	var key *logical.Expr
	// Here, unlike in ORDER BY, a column of the input outranks an alias.
	target := b.targetFor(s, item, "GROUP BY", s.scope.columns)
	if target >= 0 {
		s.targets[target].Expr = b.typed(s.targets[target].Expr)
		key, name = s.targets[target].Expr, s.targets[target].Name
	} else {
		key = b.expr(context{scope: s.scope, clause: "GROUP BY", allowsSets: true}, item)
	}
	key = b.comparable(key, "an equality", start(item))
	key.Walk(func(part *logical.Expr) {
		if part.Op == logical.OpColumn && g.results.Has(part.Column) {
			b.Failf(part.Position, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		} else if part.Op == logical.OpColumn && s.windows.results.Has(part.Column) {
			b.Failf(part.Position, sqlerr.WindowingError, "window functions are not allowed in GROUP BY")
		}
	})
	id := b.Plan.Compute(g.inputs, name, key)
	if earlier, again := g.named[target]; again {
		id = earlier
	} else if target >= 0 {
		if slices.Contains(slices.Collect(maps.Values(g.named)), id) {
			// Grouping sets tell apart two targets that are written alike.
			id = b.Plan.NewColumn(logical.Column{Name: name, Type: key.Type})
			g.inputs.Items = append(g.inputs.Items, logical.Item{ID: id, Expr: key})
		}
		g.named[target] = id
	}
	g.keys, g.keyExprs = appendNew(g.keys, id), append(g.keyExprs, logical.Item{ID: id, Expr: key})
	return id
}

// groups returns the groups of input that pass having, which may be nil, and makes
// the block's targets and windows read those.
func (b *Binder) groups(s *block, input logical.Node, having *logical.Expr) logical.Node {
	g := s.grouping
	all := func(exprs []*logical.Expr) (translated []*logical.Expr) {
		for _, e := range exprs {
			translated = append(translated, b.overGroups(s, e))
		}
		return translated
	}
	for i, target := range s.targets {
		if key, named := g.named[i]; named && g.sets != nil {
			s.targets[i].Expr = b.Plan.Read(key)
		} else {
			s.targets[i].Expr = b.overGroups(s, target.Expr)
		}
	}
	for i := range s.windows.calls {
		call := &s.windows.calls[i]
		call.args, call.keys, call.order = all(call.args), all(call.keys), slices.Clone(call.order)
		for j, key := range call.order {
			call.order[j].expr = b.overGroups(s, key.expr)
		}
	}
	all(g.direct)
	var conditions []*logical.Expr
	if having != nil {
		conditions = b.overGroups(s, having).Conjuncts()
	}
	return logical.Filtered(b.reduce(g, input), conditions)
}

// overGroups rewrites an expression over the rows of FROM to read the keys and
// aggregates of each group.
func (b *Binder) overGroups(s *block, e *logical.Expr) *logical.Expr {
	g := s.grouping
	for _, key := range g.keyExprs {
		if key.Expr.Op != logical.OpConstant && key.Expr.Equal(e) {
			return b.Plan.Read(key.ID)
		}
	}
	switch {
	case e.Op != logical.OpColumn:
		return e.MapArgs(func(arg *logical.Expr) *logical.Expr { return b.overGroups(s, arg) })
	case g.results.Has(e.Column), s.windows.results.Has(e.Column):
	case b.determinedByKey(s, e.Column):
		g.keys = appendNew(g.keys, b.Plan.Compute(g.inputs, "", e))
		for i, set := range g.sets {
			g.sets[i] = appendNew(set, e.Column)
		}
	default:
		b.Failf(e.Position, sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`,
			s.scope.describe(b.Plan, e.Column))
	}
	return e
}

// determinedByKey reports whether the column's table has its primary key in every set.
// Grouping by such a column too makes no further groups.
func (b *Binder) determinedByKey(s *block, column logical.ColumnID) bool {
	for _, scan := range s.scope.scans {
		relation := scan.Relation
		if slices.Contains(scan.Columns, column) && relation.Kind != catalog.MaterializedView && len(relation.Key) > 0 {
			b.trace.noteKeyed(relation)
			return !slices.ContainsFunc(relation.Key, func(ordinal int) bool {
				lacks := func(set []logical.ColumnID) bool { return !slices.Contains(set, scan.Columns[ordinal]) }
				return lacks(s.grouping.keys) || slices.ContainsFunc(s.grouping.sets, lacks)
			})
		}
	}
	return false
}
