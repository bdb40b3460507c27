package bind

import (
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
	// results has the column of each call.
	results logical.ColumnSet
}

func (b *Binder) groupBy(s *block, items []ast.Expr) {
	g := s.grouping
	for _, item := range items {
		if set, ok := item.(*ast.GroupingSet); ok {
			if set.Kind != ast.GroupingList {
				b.Fail(set.Position(), sqlerr.Unsupported("GROUPING SETS, ROLLUP or CUBE"))
			}
			b.groupBy(s, set.Items)
			continue
		}
		var key *logical.Expr
		name := ""
		// Here, unlike in ORDER BY, a column of the input outranks an alias.
		if i := b.targetFor(s, item, "GROUP BY", s.scope.columns); i >= 0 {
			s.targets[i].Expr = b.typed(s.targets[i].Expr)
			key, name = s.targets[i].Expr, s.targets[i].Name
		} else {
			key = b.typed(b.expr(context{scope: s.scope, clause: "GROUP BY"}, item))
		}
		key.Walk(func(part *logical.Expr) {
			if part.Op == logical.OpColumn && g.results.Has(part.Column) {
				b.Failf(part.Position, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
			}
		})
		id := b.Plan.Compute(g.inputs, name, key)
		g.keys, g.keyExprs = appendNew(g.keys, id), append(g.keyExprs, logical.Item{ID: id, Expr: key})
	}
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
	case g.results.Has(e.Column):
	case s.determinedByKey(e.Column):
		g.keys = appendNew(g.keys, b.Plan.Compute(g.inputs, "", e))
	default:
		b.Failf(e.Position, sqlerr.GroupingError, `column "%s" must appear in the GROUP BY clause or be used in an aggregate function`,
			s.scope.describe(b.Plan, e.Column))
	}
	return e
}

// determinedByKey reports whether the column's table has its primary key grouped.
// Grouping by such a column too makes no further groups.
func (s *block) determinedByKey(column logical.ColumnID) bool {
	for _, scan := range s.scope.scans {
		relation := scan.Relation
		if slices.Contains(scan.Columns, column) && relation.Kind != catalog.MaterializedView && len(relation.Key) > 0 {
			return !slices.ContainsFunc(relation.Key, func(ordinal int) bool {
				return !slices.Contains(s.grouping.keys, scan.Columns[ordinal])
			})
		}
	}
	return false
}
