package lower

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

func (l *Lowerer) search(n *logical.Scan, schema plan.Schema) plan.Node {
	fixed := func(e *logical.Expr) plan.Expr {
		if e == nil {
			return nil
		}
		return l.Expr(e, nil)
	}
	r := n.Ranking
	return &plan.Search{
		Schema: schema, Relation: plan.ID(n.Relation.ID), Index: plan.ID(n.Index.ID), Columns: n.Ordinals,
		Query: fixed(r.Query), Offset: fixed(r.Offset), Limit: fixed(r.Limit), Filters: l.Exprs(r.Conditions, n.Columns), OnlyMatches: r.OnlyMatches,
	}
}

// scoring returns root under the indexes that it scores by.
func (l *Lowerer) scoring(root plan.Node) plan.Node {
	for _, corpus := range l.Query.Corpora {
		root = l.note(&plan.Scoring{Schema: root.Types(), Input: root, Relation: plan.ID(corpus.Index.On), Index: plan.ID(corpus.Index.ID)}, l.Query.Output)
	}
	return root
}

func (l *Lowerer) nearestJoin(n *logical.NearestJoin, schema plan.Schema) plan.Node {
	left, right := n.Left.Output(), n.Right.Output()
	return &plan.NearestJoin{
		Schema: schema, Left: l.node(n.Left), Right: l.node(n.Right), Keys: joinKeys(n.Keys, left, right), Filters: l.Exprs(n.Conditions, slices.Concat(left, right)),
		Metric: n.Metric, LeftVector: position(left, n.LeftVector), RightVector: position(right, n.RightVector), Ties: SortKeys(n.Ties, right), Limit: n.Limit,
	}
}
