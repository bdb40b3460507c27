package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// useNearestJoins finds the rows with the nearest vectors for each row of one side of a join without keeping every pair.
func useNearestJoins(q *logical.Query) {
	// A row's shortlist is written whole.
	const mostRows = 256
	q.RewriteNodes(func(node logical.Node) logical.Node {
		top, ok := node.(*logical.TopK)
		if !ok || len(top.Keys) == 0 || len(top.Order) == 0 || top.WithTies || top.Limit <= 0 || top.Limit > mostRows-top.Offset {
			return node
		}
		place, definition := underProjects(q, &top.Input)
		if join, ok := (*place).(*logical.Join); ok && join.Kind == plan.Inner {
			for _, candidate := range []*logical.Join{join, swapped(join)} {
				if nearest := nearestJoin(q, top, *candidate, definition); nearest != nil {
					if *place = nearest; top.Offset == 0 {
						return top.Input
					}
					break
				}
			}
		}
		return node
	})
}

// nearestJoin returns the pairs of a join that top keeps or skips, if its groups are the left
// rows, and its order is a distance between the two sides and then by the right one. Else it is nil.
func nearestJoin(q *logical.Query, top *logical.TopK, join logical.Join, definition func(logical.ColumnID) *logical.Expr) logical.Node {
	by := definition(top.Order[0].Column)
	if by == nil || by.Bare().Distance() == "" || !by.Harmless() || top.Order[0].Descending || top.Order[0].NullsFirst {
		return nil
	}
	left, right := by.Bare().Args[0].Bare(), by.Bare().Args[1].Bare()
	leftColumns, rightColumns := outputSet(join.Left), outputSet(join.Right)
	if !logical.ColumnsOf(left).SubsetOf(leftColumns) {
		left, right = right, left
	}
	// What is the same for all the pairs of a left row decides nothing.
	deciding := slices.DeleteFunc(slices.Clone(top.Order[1:]), func(key logical.SortKey) bool {
		e := definition(key.Column)
		return e != nil && (e.Equal(by) || logical.ColumnsOf(e).SubsetOf(leftColumns))
	})
	ties, ofRight := orderOfRight(deciding, &join, definition)
	if !ofRight || !groupsAreLeftRows(top, &join, definition) || !logical.ColumnsOf(left).SubsetOf(leftColumns) || !logical.ColumnsOf(right).SubsetOf(rightColumns) ||
		slices.ContainsFunc(join.Conditions, func(e *logical.Expr) bool { return !e.Harmless() }) {
		return nil
	}
	n := &logical.NearestJoin{Keys: join.Keys, Conditions: join.Conditions, Metric: by.Bare().Distance(), Ties: deciding, Limit: top.Offset + top.Limit}
	for i, e := range ties {
		n.Ties[i].Column = columnFor(q, &join.Right, e)
	}
	n.LeftVector, n.RightVector = columnFor(q, &join.Left, left), columnFor(q, &join.Right, right)
	n.Left, n.Right = join.Left, join.Right
	return n
}
