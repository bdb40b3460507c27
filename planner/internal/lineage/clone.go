package lineage

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// cloner copies a part of a query into a plan that stands alone, and that rules may change.
type cloner struct {
	q          *logical.Query
	at         place
	shared     map[*logical.Shared]*logical.Shared
	subqueries map[*logical.Subquery]*logical.Subquery
	// inside has the loops whose recursions are being copied.
	inside map[*logical.Loop]bool
}

func newCloner(q *logical.Query, at place) *cloner {
	return &cloner{q, at, map[*logical.Shared]*logical.Shared{}, map[*logical.Subquery]*logical.Subquery{}, map[*logical.Loop]bool{}}
}

func (c *cloner) node(original logical.Node) logical.Node {
	node := logical.Copy(original)
	switch n := node.(type) {
	case *logical.Working:
		if !c.inside[n.Loop] {
			// Apart from its recursion, it is the rows of all the rounds.
			whole := c.at.loops[n.Loop].whole
			return &logical.Ref{Shared: newCloner(c.q, c.at).plan(whole), Columns: n.Columns, Sources: whole.Root.Output()[:len(n.Columns)]}
		}
	case *logical.Recursion:
		c.inside[n.Loop] = true
	case *logical.Ref:
		n.Shared = c.plan(n.Shared)
	case *logical.Join:
		for i, item := range n.Lateral {
			n.Lateral[i].Expr = c.expr(item.Expr)
		}
	}
	logical.RewriteExpressions(node, c.expr)
	return logical.RewriteInputs(node, c.node)
}

func (c *cloner) plan(shared *logical.Shared) *logical.Shared {
	if c.shared[shared] == nil {
		_, recurs := shared.Root.(*logical.Recursion)
		c.shared[shared] = &logical.Shared{Root: c.node(shared.Root), Fenced: shared.Fenced || recurs}
	}
	return c.shared[shared]
}

func (c *cloner) expr(e *logical.Expr) *logical.Expr {
	if argument := c.at.arguments[e.Column]; e.Op == logical.OpOuter && argument != nil {
		return argument
	}
	if e = e.MapArgs(c.expr); e.Op != logical.OpSubquery {
		return e
	}
	if c.subqueries[e.Subquery] == nil {
		copied := *e.Subquery
		copied.Root, c.subqueries[e.Subquery] = c.node(copied.Root), &copied
	}
	e = e.WithArgs(e.Args)
	e.Subquery = c.subqueries[e.Subquery]
	return e
}
