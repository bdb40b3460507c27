package rules

import (
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// useRanges has a join with inequalities between its sides keep them in order,
// unless its keys leave a row only one candidate.
func useRanges(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		n, ok := node.(*logical.Join)
		if !ok {
			return node
		}
		ranges := rangesOf(n)
		if len(ranges) == 0 {
			return n
		}
		if equated := equatedColumns(n.Keys); !logical.Derive(n.Left).Unique(equated) && !logical.Derive(n.Right).Unique(equated) {
			n.Ranges = bestRanges(ranges)
		}
		return n
	})
}

func equatedColumns(keys []logical.JoinKey) (equated logical.ColumnSet) {
	for _, key := range keys {
		equated.Add(key.Left, key.Right)
	}
	return equated
}

// rangeOf returns a condition as an inequality between two sets of columns.
func rangeOf(e *logical.Expr, leftColumns, rightColumns logical.ColumnSet) (r logical.JoinRange, ok bool) {
	if r.Left, r.Right, r.Inequality, ok = e.Inequality(); !ok || e.Volatile() {
		return r, false
	}
	left, right := logical.ColumnsOf(r.Left), logical.ColumnsOf(r.Right)
	if left.SubsetOf(rightColumns) {
		r, left, right = logical.JoinRange{Left: r.Right, Right: r.Left, Inequality: r.Reversed()}, right, left
	}
	return r, !left.Empty() && !right.Empty() && left.SubsetOf(leftColumns) && right.SubsetOf(rightColumns)
}

func rangesOf(n *logical.Join) (ranges []logical.JoinRange) {
	for _, condition := range n.Conditions {
		if r, ok := rangeOf(condition, outputSet(n.Left), outputSet(n.Right)); ok {
			ranges = append(ranges, r)
		}
	}
	return ranges
}

// bestRanges prefers two that bound one value on both sides.
func bestRanges(ranges []logical.JoinRange) []logical.JoinRange {
	for i, a := range ranges {
		for _, b := range ranges[i+1:] {
			if a.Greater != b.Greater && (a.Left.Equal(b.Left) || a.Right.Equal(b.Right)) {
				return []logical.JoinRange{a, b}
			}
		}
	}
	return ranges[:min(len(ranges), 2)]
}
