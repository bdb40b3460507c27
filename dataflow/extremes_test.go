package dataflow

import (
	"math/rand/v2"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
)

func TestAnInputThatOnlyGrowsKeepsOnlyTheWinners(t *testing.T) {
	const lean, plain = other, other + 1
	for _, workers := range []int{1, 3} {
		f, random := newFixture(t, Options{Workers: workers}), rand.New(rand.NewPCG(1, 2))
		f.must(f.Add(t.Context(), Definition{ID: orders, Kind: Input, Columns: bigints(2), OnlyGrows: true}))
		f.AddInput(customers, bigints(2), nil, false)
		extremesOf := func(input plan.ID) plan.Node {
			negated := &plan.Map{Schema: bigints(3), Input: scanOf(input, 2), Outputs: []plan.Expr{columnAt(0), columnAt(1), call(t, "-", columnAt(0), columnAt(1))}}
			return &plan.Reduce{Schema: bigints(4), Input: negated, Keys: []int{0},
				Aggregates: []plan.Aggregate{{Func: plan.Min, Column: 1}, {Func: plan.Max, Column: 2}, {Func: plan.Max, Column: 1}}}
		}
		for round := range int64(60) {
			added := generate([]int64{1, 2, 7, 6000}[random.IntN(4)], func(int64) row {
				if random.IntN(3) == 0 {
					return row{random.Int64N(20), null}
				}
				return row{random.Int64N(20), random.Int64N(100*round+1) - 50*round}
			})
			if round > 3 {
				f.must(f.Step(t.Context(), changeOf(orders, rows{{1, 1 << 40}: 1})))
				f.Rollback()
			}
			if f.commit(changeOf(orders, added), changeOf(customers, added)); round < 3 {
				continue
			} else if round == 3 {
				f.view(lean, extremesOf(orders))
				f.view(plain, extremesOf(customers))
			}
			want, err := f.query(f.Graph, scanOf(plain, 4))
			f.must(err)
			f.expect(f.Graph, scanOf(lean, 4), want)
		}
		bytes := map[plan.ID]int64{}
		for _, stats := range f.Operators() {
			bytes[stats.Owner] += stats.MemoryBytes
		}
		if 5*bytes[lean] > bytes[plain] {
			t.Errorf("the winners take %d bytes, and all values %d", bytes[lean], bytes[plain])
		}
	}
}
