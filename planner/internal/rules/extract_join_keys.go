package rules

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/frontier"
	"github.com/freshet-db/freshet/planner/internal/logical"
)

// extractJoinKeys makes keys of the equalities between the two sides of a join,
// and computes under the join a side that is an expression.
func extractJoinKeys(q *logical.Query) {
	q.RewriteNodes(func(node logical.Node) logical.Node {
		if n, ok := node.(*logical.Join); ok {
			extractKeys(q, n)
		}
		return node
	})
}

// keyEquality returns the sides of a condition that a join key could stand for.
func keyEquality(e *logical.Expr) (left, right *logical.Expr, nullsMatch, ok bool) {
	if left, right, ok = e.NullSafeEquality(); ok {
		return left, right, true, true
	}
	left, right, ok = e.Equality()
	return left, right, false, ok
}

func extractKeys(q *logical.Query, n *logical.Join) {
	leftColumns, rightColumns := outputSet(n.Left), outputSet(n.Right)
	sides := func(e *logical.Expr) (left, right *logical.Expr, nullsMatch, ok bool) {
		if left, right, nullsMatch, ok = keyEquality(e); !ok || e.Volatile() {
			return nil, nil, false, false
		}
		a, b := logical.ColumnsOf(left), logical.ColumnsOf(right)
		if a.SubsetOf(rightColumns) {
			left, right, a, b = right, left, b, a
		}
		return left, right, nullsMatch, !a.Empty() && !b.Empty() && a.SubsetOf(leftColumns) && b.SubsetOf(rightColumns)
	}
	add := func(left, right *logical.Expr, nullsMatch bool) {
		key := logical.JoinKey{Left: columnFor(q, &n.Left, left), Right: columnFor(q, &n.Right, right), NullsMatch: nullsMatch}
		if !slices.Contains(n.Keys, key) {
			n.Keys = append(n.Keys, key)
		}
	}
	shifts := frontier.New(q)
	n.Conditions = slices.DeleteFunc(slices.Clone(n.Conditions), func(e *logical.Expr) bool {
		left, right, nullsMatch, ok := sides(e)
		if ok = ok && (e.Harmless() || shifts.Excused(left) && shifts.Excused(right)); ok {
			add(left, right, nullsMatch)
		}
		return ok
	})
	sortKeys(n)
	// An equality that can fail is worth its gates only to avoid a cross product.
	// As the first condition it was to see every pair of rows.
	if len(n.Keys) > 0 || len(n.Conditions) == 0 {
		return
	}
	if left, right, nullsMatch, ok := sides(n.Conditions[0]); ok {
		left, right = gate(q, n, left, right)
		add(left, right, nullsMatch)
		n.Conditions = n.Conditions[1:]
	}
}

// sortKeys puts the keys in the order of a side's own key, if they cover exactly
// that, and else of its columns, so that joins written differently share arrangements.
func sortKeys(n *logical.Join) {
	slices.SortStableFunc(n.Keys, func(a, b logical.JoinKey) int { return int(a.Right - b.Right) })
	for _, input := range []logical.Node{n.Right, n.Left} {
		scan, ok := input.(*logical.Scan)
		if !ok || len(scan.Relation.Key) != len(n.Keys) {
			continue
		}
		var sorted []logical.JoinKey
		for _, ordinal := range scan.Relation.Key {
			id := scan.Columns[slices.Index(scan.Ordinals, ordinal)]
			if i := slices.IndexFunc(n.Keys, func(key logical.JoinKey) bool { return key.Left == id || key.Right == id }); i >= 0 {
				sorted = append(sorted, n.Keys[i])
			}
		}
		if len(sorted) == len(n.Keys) {
			n.Keys = sorted
			return
		}
	}
}

// columnFor makes an input give e as a column.
func columnFor(q *logical.Query, input *logical.Node, e *logical.Expr) logical.ColumnID {
	if e.Op == logical.OpColumn {
		return e.Column
	}
	project := q.Keep(*input, (*input).Output())
	*input = project
	return q.Compute(project, "", e)
}

// gate makes each side of a key that can fail NULL while the other input has no
// rows, since the condition as written would then see no pair at all.
func gate(q *logical.Query, n *logical.Join, left, right *logical.Expr) (gatedLeft, gatedRight *logical.Expr) {
	keys, inputs := [2]*logical.Expr{left, right}, n.Inputs()
	var shared [2]*logical.Shared
	for side, key := range keys {
		if !key.Harmless() {
			ref := logical.Share(*inputs[1-side])
			*inputs[1-side], shared[1-side] = ref, ref.Shared
		}
	}
	for side, key := range keys {
		if other := shared[1-side]; other != nil {
			marked := &logical.Project{Input: &logical.Ref{Shared: other}}
			present := q.Compute(marked, "any_rows", logical.Bool(true))
			once := &logical.Reduce{Input: marked, Keys: []logical.ColumnID{present}}
			*inputs[side] = &logical.Join{Kind: plan.LeftOuter, Left: *inputs[side], Right: once}
			keys[side] = logical.When(q.Read(present), key)
		}
	}
	return keys[0], keys[1]
}
