package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// pushFilters moves each condition as near to the scans as it may go. One that
// can fail passes only operators that drop no rows, and never overtakes another.
func pushFilters(q *logical.Query) {
	q.RewriteTrees(func(root logical.Node) logical.Node { return push(q, root, nil) })
}

// push returns the equivalent of node filtered by conditions.
func push(q *logical.Query, node logical.Node, conditions []*logical.Expr) logical.Node {
	var down, stay []*logical.Expr
	switch n := node.(type) {
	case *logical.Filter:
		return push(q, n.Input, slices.Concat(n.Conditions, conditions))
	case *logical.Join:
		return pushIntoJoin(q, n, conditions)
	case *logical.Union:
		down, stay = partition(conditions, func(e *logical.Expr) *logical.Expr { return e })
		pushIntoParts(q, n, down)
		return logical.Filtered(n, stay)
	case *logical.Project:
		if len(conditions) > 0 {
			definitions := n.Definitions()
			down, stay = partition(conditions, func(e *logical.Expr) *logical.Expr { return inline(e, definitions) })
		}
	case *logical.Reduce:
		down, stay = partition(conditions, func(e *logical.Expr) *logical.Expr { return onGroupKeys(q, n.Keys, e) })
	case *logical.Window, *logical.OrderedReduce, *logical.Sessions:
		down, stay = partition(conditions, func(e *logical.Expr) *logical.Expr { return onGroupKeys(q, *logical.GroupKeys(n), e) })
	case *logical.Generate, *logical.Threshold, *logical.Await:
		input := n.Inputs()[0]
		columns := outputSet(*input)
		down, stay = partition(conditions, func(e *logical.Expr) *logical.Expr {
			if e.Harmless() && logical.ColumnsOf(e).SubsetOf(columns) {
				return e
			}
			return nil
		})
	default:
		stay = conditions
	}
	for _, input := range node.Inputs() {
		*input, down = push(q, *input, down), nil
	}
	return logical.Filtered(node, stay)
}

// partition parts conditions into those that move and those that stay. Translate
// gives the form that a condition has in its new place, or nil if it has none.
func partition(conditions []*logical.Expr, translate func(*logical.Expr) *logical.Expr) (moved, stay []*logical.Expr) {
	for _, e := range conditions {
		var translated *logical.Expr
		if !e.Volatile() {
			translated = translate(e)
		}
		if translated != nil && (len(stay) == 0 || e.Harmless()) {
			moved = append(moved, translated.Conjuncts()...)
		} else {
			stay = append(stay, e)
		}
	}
	return moved, stay
}

// maxGrowth bounds what inlining adds to a condition, which a stack of
// projections could otherwise double at each step.
const maxGrowth = 100

// inline returns e over the input of a projection, or nil.
func inline(e *logical.Expr, definitions map[logical.ColumnID]*logical.Expr) *logical.Expr {
	growth := 0
	blocked := e.Any(func(part *logical.Expr) bool {
		if part.Op != logical.OpColumn {
			return false
		}
		definition := definitions[part.Column]
		growth += definition.Size() - 1
		return growth > maxGrowth || definition.Volatile()
	})
	if blocked {
		return nil
	}
	return e.Substitute(definitions)
}

// onGroupKeys returns e if it has one answer for all the rows of a group, or nil.
// Only a comparison does where equal keys can look different, as 1.0 and 1.00 do.
func onGroupKeys(q *logical.Query, keys []logical.ColumnID, e *logical.Expr) *logical.Expr {
	if len(keys) == 0 || !logical.ColumnsOf(e).SubsetOf(logical.SetOf(keys...)) {
		return nil
	}
	inexact := func(part *logical.Expr) bool {
		return part.Op == logical.OpColumn && !q.Column(part.Column).Type.Kind.KeyIsExact()
	}
	if e.Any(inexact) && !comparesPlainly(e) {
		return nil
	}
	return e
}

func comparesPlainly(e *logical.Expr) bool {
	compares := e.Op == logical.OpIn || e.Op == logical.OpCall && slices.Contains(logical.Comparisons, e.Function.Name)
	return compares && !slices.ContainsFunc(e.Args, func(arg *logical.Expr) bool { return len(arg.Bare().Args) > 0 })
}

func pushIntoParts(q *logical.Query, n *logical.Union, conditions []*logical.Expr) {
	for i, part := range n.Parts {
		var translated []*logical.Expr
		if len(conditions) > 0 {
			sources := q.Rename(part.Input, part.Sources, n.Columns).Definitions()
			for _, e := range conditions {
				translated = append(translated, e.Substitute(sources))
			}
		}
		n.Parts[i].Input = push(q, part.Input, translated)
	}
}

func pushIntoJoin(q *logical.Query, n *logical.Join, above []*logical.Expr) logical.Node {
	leftColumns, rightColumns := outputSet(n.Left), outputSet(n.Right)
	within := func(columns logical.ColumnSet) func(*logical.Expr) *logical.Expr {
		return func(e *logical.Expr) *logical.Expr {
			if logical.ColumnsOf(e).SubsetOf(columns) {
				return e
			}
			return nil
		}
	}
	var left, right, moved []*logical.Expr
	switch n.Kind {
	case plan.Inner:
		moved, above = partition(above, within(leftColumns.Union(rightColumns)))
		n.Conditions = slices.Concat(n.Conditions, moved)
	case plan.Semi, plan.Anti:
		left, above = partition(above, func(e *logical.Expr) *logical.Expr {
			if e.Harmless() {
				return e
			}
			return nil
		})
	case plan.LeftOuter:
		left, above = partition(above, within(leftColumns))
	case plan.RightOuter:
		right, above = partition(above, within(rightColumns))
	}
	// A side holds rows that find no match, which the join's conditions never see.
	var own []*logical.Expr
	for _, e := range n.Conditions {
		switch columns, harmless := logical.ColumnsOf(e), e.Harmless(); {
		case harmless && !n.KeepsLeft() && columns.SubsetOf(leftColumns):
			left = append(left, e)
		case harmless && !n.KeepsRight() && columns.SubsetOf(rightColumns):
			right = append(right, e)
		default:
			own = append(own, e)
		}
	}
	n.Left, n.Right, n.Conditions = push(q, n.Left, left), push(q, n.Right, right), own
	return logical.Filtered(n, above)
}
