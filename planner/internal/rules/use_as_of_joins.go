package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// useAsOfJoins finds the nearest rows for each row of one side of a join without
// making every pair, as a subquery with ORDER BY ts DESC LIMIT 1 or with max(ts) asks.
func useAsOfJoins(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		top, ok := node.(*logical.TopK)
		reduce, reduces := node.(*logical.Reduce)
		if reduces {
			top, ok = decidingRow(reduce)
		}
		if !ok || len(top.Keys) == 0 || len(top.Order) == 0 || top.WithTies || top.Limit <= 0 || max(top.Limit, top.Offset) > plan.MaxOffset {
			return node
		}
		place, definition := underProjects(q, &top.Input)
		if join, ok := (*place).(*logical.Join); ok && join.Kind == plan.Inner {
			for _, candidate := range []*logical.Join{join, swapped(join)} {
				if nearest := asOfJoin(q, top, *candidate, definition); nearest != nil {
					if *place = nearest; reduces {
						reduce.Input = top.Input
						return reduce
					}
					return top.Input
				}
			}
		}
		return node
	})
}

// decidingRow returns what keeps the one row of each group that a lone min or max needs.
func decidingRow(n *logical.Reduce) (*logical.TopK, bool) {
	if len(n.Aggregates) != 1 || n.Aggregates[0].Func != plan.Min && n.Aggregates[0].Func != plan.Max {
		return nil, false
	}
	order := logical.SortKey{Column: n.Aggregates[0].Arg, Descending: n.Aggregates[0].Func == plan.Max}
	return &logical.TopK{Input: n.Input, Keys: n.Keys, Order: []logical.SortKey{order}, Limit: 1}, true
}

// underProjects returns the place of the first node from the given one down that
// is not a Project, and a function that gives a column in terms of that node's.
func underProjects(q *logical.Query, place *logical.Node) (*logical.Node, func(logical.ColumnID) *logical.Expr) {
	var layers []map[logical.ColumnID]*logical.Expr
	for project, ok := (*place).(*logical.Project); ok; project, ok = (*place).(*logical.Project) {
		layers, place = append(layers, project.Definitions()), &project.Input
	}
	return place, func(id logical.ColumnID) *logical.Expr {
		e := q.Read(id)
		for i := 0; i < len(layers) && e != nil; i++ {
			e = inline(e, layers[i])
		}
		return e
	}
}

func swapped(n *logical.Join) *logical.Join {
	other := &logical.Join{Left: n.Right, Right: n.Left, Conditions: n.Conditions}
	for _, key := range n.Keys {
		other.Keys = append(other.Keys, logical.JoinKey{Left: key.Right, Right: key.Left, NullsMatch: key.NullsMatch})
	}
	return other
}

// asOfJoin returns the pairs of a join that top keeps, if its groups are the left
// rows and its order is that of a right column that the join bounds. Else it is nil.
func asOfJoin(q *logical.Query, top *logical.TopK, join logical.Join, definition func(logical.ColumnID) *logical.Expr) logical.Node {
	leftColumns, rightColumns := outputSet(join.Left), outputSet(join.Right)
	order, ofRight := orderOfRight(top.Order, &join, definition)
	if !ofRight || !groupsAreLeftRows(top, &join, definition) {
		return nil
	}
	// A bound on the far side only cuts the list short, so it can come after the limit.
	var near, far []*logical.Expr
	for _, condition := range join.Conditions {
		switch r, ok := rangeOf(condition, leftColumns, rightColumns); {
		case !ok || !r.Right.Equal(order[0]):
			return nil
		case r.Greater == top.Order[0].Descending:
			near = append(near, condition)
		default:
			far = append(far, condition)
		}
	}
	if len(near) != 1 {
		return nil
	}
	r, _ := rangeOf(near[0], leftColumns, rightColumns)
	n := &logical.AsOfJoin{Keys: join.Keys, Inequality: r.Reversed(), Order: slices.Clone(top.Order), Offset: top.Offset, Limit: top.Limit}
	for i, e := range order {
		n.Order[i].Column = columnFor(q, &join.Right, e)
	}
	if !r.Left.Harmless() {
		join.Left = withPartners(q, &join)
	}
	n.Column = columnFor(q, &join.Left, r.Left)
	n.Left, n.Right = join.Left, join.Right
	return logical.Filtered(n, far)
}

// groupsAreLeftRows reports whether each group of top has the pairs of one left row of a join.
func groupsAreLeftRows(top *logical.TopK, join *logical.Join, definition func(logical.ColumnID) *logical.Expr) bool {
	var groups logical.ColumnSet
	for _, key := range top.Keys {
		e := definition(key)
		if e == nil || e.Op != logical.OpColumn {
			return false
		}
		groups.Add(e.Column)
	}
	return groups.SubsetOf(outputSet(join.Left)) && logical.Derive(join.Left).Unique(groups)
}

// orderOfRight returns what some keys sort by, if all of that is harmless and reads only the right side of a join.
func orderOfRight(keys []logical.SortKey, join *logical.Join, definition func(logical.ColumnID) *logical.Expr) (order []*logical.Expr, ok bool) {
	for _, key := range keys {
		e := definition(key.Column)
		if e == nil || !e.Harmless() || !logical.ColumnsOf(e).SubsetOf(outputSet(join.Right)) {
			return nil, false
		}
		order = append(order, e.Bare())
	}
	return order, true
}

// withPartners returns the left rows of a join whose keys have a match, which are
// the only ones that its conditions see.
func withPartners(q *logical.Query, join *logical.Join) logical.Node {
	right := logical.Share(join.Right)
	again := q.NewRef(right.Shared)
	join.Right = right
	semi := &logical.Join{Kind: plan.Semi, Left: join.Left, Right: again}
	for _, key := range join.Keys {
		key.Right = again.ColumnFor(key.Right)
		semi.Keys = append(semi.Keys, key)
	}
	return semi
}
