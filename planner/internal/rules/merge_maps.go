package rules

import (
	"slices"

	"github.com/freshet-db/freshet/planner/internal/logical"
)

// mergeMaps makes one step of adjacent projections and filters, unless that
// would compute something twice.
func mergeMaps(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		switch n := node.(type) {
		case *logical.Filter:
			if inner, ok := n.Input.(*logical.Filter); ok {
				return logical.Filtered(inner.Input, slices.Concat(inner.Conditions, n.Conditions))
			}
		case *logical.Project:
			mergeProjects(n)
		}
		return node
	})
}

func mergeProjects(outer *logical.Project) {
	inner, ok := outer.Input.(*logical.Project)
	if !ok {
		return
	}
	if _, joins := inner.Input.(*logical.Join); joins && onlyPicks(inner) && !onlyPicks(outer) {
		// The join itself will pick, and not make the other columns.
		return
	}
	definitions := inner.Definitions()
	var computed logical.ColumnSet
	usedAgain := func(part *logical.Expr) bool {
		if part.Op != logical.OpColumn {
			return false
		}
		if definition := definitions[part.Column].Bare(); definition.Op != logical.OpCall && len(definition.Args) == 0 {
			return false
		}
		again := computed.Has(part.Column)
		computed.Add(part.Column)
		return again
	}
	if slices.ContainsFunc(outer.Items, func(item logical.Item) bool { return item.Expr.Any(usedAgain) }) {
		return
	}
	for i, item := range outer.Items {
		outer.Items[i].Expr = item.Expr.Substitute(definitions)
	}
	outer.Input = inner.Input
}

func onlyPicks(n *logical.Project) bool {
	return !slices.ContainsFunc(n.Items, func(item logical.Item) bool { return item.Expr.Op != logical.OpColumn })
}
