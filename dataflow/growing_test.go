package dataflow

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

func TestAnInputThatOnlyGrowsKeepsOnlyTheWinners(t *testing.T) {
	top := func(offset, limit int64, ties bool, keys ...int) func(plan.Node) plan.Node {
		return func(input plan.Node) plan.Node {
			return &plan.TopK{Schema: input.Types(), Input: input, Keys: keys, Order: []plan.SortKey{{Column: 1, Descending: limit > 1}}, Offset: offset, Limit: limit, WithTies: ties}
		}
	}
	coarse := func(input plan.Node) plan.Node {
		return &plan.Map{Schema: bigints(3), Input: input, Outputs: []plan.Expr{
			columnAt(0), call(t, "/", columnAt(1), &plan.Constant{Value: types.Value{Word: 400}, Type: bigint}), call(t, "%", columnAt(1), &plan.Constant{Value: types.Value{Word: 50}, Type: bigint})}}
	}
	for name, over := range map[string]func(plan.Node) plan.Node{
		"min and max": func(input plan.Node) plan.Node {
			negated := &plan.Map{Schema: bigints(3), Input: input, Outputs: []plan.Expr{columnAt(0), columnAt(1), call(t, "-", columnAt(0), columnAt(1))}}
			return &plan.Reduce{Schema: bigints(4), Input: negated, Keys: []int{0},
				Aggregates: []plan.Aggregate{{Func: plan.Min, Column: 1}, {Func: plan.Max, Column: 2}, {Func: plan.Max, Column: 1}}}
		},
		"first":   top(0, 1, false, 0),
		"top 7":   top(0, 7, false, 0),
		"top 300": top(0, 300, false),
		"numbered": func(input plan.Node) plan.Node {
			return &plan.Window{Schema: bigints(4), Input: coarse(input), Keys: []int{0}, Order: []plan.SortKey{{Column: 1}}, Calls: []plan.WindowCall{{}}, Limit: 6}
		},
		"offset": top(2, 3, false, 0),
		"copies": func(input plan.Node) plan.Node { return top(0, 9, false, 0)(coarse(input)) },
		"ties":   func(input plan.Node) plan.Node { return top(0, 2, true, 0)(coarse(input)) },
		"under a join": func(input plan.Node) plan.Node {
			keys := &plan.Reduce{Schema: bigints(1), Input: input, Keys: []int{0}}
			return top(0, 2, false, 0)(&plan.Join{Schema: bigints(2), Left: input, Right: keys, Keys: []plan.JoinKey{{}}, Outputs: []int{0, 1}})
		},
	} {
		for _, workers := range []int{1, 3} {
			t.Run(fmt.Sprint(name, "/", workers), func(t *testing.T) { compareWithRetractable(t, workers, over) })
		}
	}
}

// compareWithRetractable feeds the same rows to a view over an input that only grows, and to one over an ordinary input.
func compareWithRetractable(t *testing.T, workers int, over func(plan.Node) plan.Node) {
	const lean, plain = other, other + 1
	f, random := newFixture(t, Options{Workers: workers}), rand.New(rand.NewPCG(1, 2))
	f.must(f.Add(t.Context(), Definition{ID: orders, Kind: Input, Columns: bigints(2), OnlyGrows: true}))
	f.AddInput(customers, bigints(2), nil, false)
	query := over(scanOf(customers, 2))
	for round := range int64(40) {
		added := generate([]int64{1, 2, 7, 3000}[random.IntN(4)], func(int64) row {
			if random.IntN(3) == 0 && round%2 == 0 {
				return row{random.Int64N(20), null}
			}
			return row{random.Int64N(20), random.Int64N(100*round+1) - 50*round}
		})
		if round > 3 {
			f.must(f.Step(t.Context(), changeOf(orders, rows{{1, 1 << 40}: 1, {1, -1 << 40}: 1})))
			f.Rollback()
		}
		if f.commit(changeOf(orders, added), changeOf(customers, added)); round < 3 {
			continue
		} else if round == 3 {
			f.view(lean, over(scanOf(orders, 2)))
			f.view(plain, query)
		}
		want, err := f.query(f.Graph, scanOf(plain, len(query.Types())))
		f.must(err)
		f.expect(f.Graph, scanOf(lean, len(query.Types())), want)
		if round%8 == 7 {
			f.expect(f.Graph, query, want)
		}
	}
	bytes := map[plan.ID]int64{}
	for _, stats := range f.Operators() {
		if stats.Kind == "top-k" || stats.Kind == "reduce" {
			bytes[stats.Owner] += stats.MemoryBytes
		}
	}
	if top, ok := query.(*plan.TopK); (!ok || top.Offset == 0 && !top.WithTies) && 3*bytes[lean] > bytes[plain] {
		t.Errorf("the winners take %d bytes, and all values %d", bytes[lean], bytes[plain])
	}
}
