package dataflow

import (
	"math/rand/v2"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
)

func nestedLoops(j *plan.Join, left, right rows) rows {
	result, matchedRight := rows{}, map[row]bool{}
	for l, leftCount := range left {
		matched := false
		for r, rightCount := range right {
			if l[0] != r[0] || l[0] == null && !j.Keys[0].NullsMatch || len(j.Filters) > 0 && (l[1] == null || r[1] == null || l[1] >= r[1]) {
				continue
			}
			if matched, matchedRight[r] = true, true; len(j.Outputs) == 4 {
				result[row{l[0], l[1], r[0], r[1]}] += leftCount * rightCount
			}
		}
		switch {
		case j.Kind == plan.Semi && matched, j.Kind == plan.Anti && !matched:
			result[l] += leftCount
		case !matched && (j.Kind == plan.LeftOuter || j.Kind == plan.FullOuter):
			result[row{l[0], l[1], null, null}] += leftCount
		}
	}
	for r, count := range right {
		if !matchedRight[r] && (j.Kind == plan.RightOuter || j.Kind == plan.FullOuter) {
			result[row{null, null, r[0], r[1]}] += count
		}
	}
	return result
}

func TestEveryKindOfJoinMatchesNestedLoops(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	value := func() int64 { return []int64{null, 0, 1, 2}[random.IntN(4)] }
	for variant := range 4 * len(joinNames) {
		j := joinOn(plan.JoinKind(variant/4), scanOf(orders, 2), scanOf(customers, 2), 0, 0)
		if j.Keys[0].NullsMatch = variant&1 != 0; variant&2 != 0 {
			j.Filters = []plan.Expr{call(t, "<", columnAt(1), columnAt(3))}
		}
		if j.Kind == plan.Semi || j.Kind == plan.Anti {
			j.Schema, j.Outputs = bigints(2), sequence(0, 2)
		}
		f, inputs := newFixture(t, Options{Workers: 1 + variant%3}), []rows{{}, {}}
		f.AddInput(orders, bigints(2), nil, false)
		f.AddInput(customers, bigints(2), nil, false)
		for epoch := range 150 {
			var changes []Change
			for side, input := range inputs {
				change := rows{}
				for range random.IntN(4) {
					if picked := (row{value(), value()}); input[picked] > 0 {
						change[picked] = -1 - random.Int64N(input[picked])
					} else if len(input) < 5 {
						change[picked] = 1 + random.Int64N(2)
					}
				}
				input.add(change)
				changes = append(changes, changeOf(orders+plan.ID(side), change))
			}
			if f.commit(changes...); epoch == 10 {
				f.view(other, j)
			}
			want := nestedLoops(j, inputs[0], inputs[1])
			if f.expect(f.Graph, j, want); epoch >= 10 {
				f.expect(f.Graph, scanOf(other, len(j.Outputs)), want)
			}
		}
	}
}
