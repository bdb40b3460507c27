package dataflow

import (
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// Recomputing gives right answers too, so these bound the work.
func TestAChangeTouchesFewEntriesOfAHugeGroup(t *testing.T) {
	input := scanOf(orders, 2)
	for name, root := range map[string]plan.Node{
		"min":   countAndMin(input, 1, 0),
		"top-k": &plan.TopK{Schema: bigints(2), Input: input, Order: []plan.SortKey{{Column: 0}}, Offset: 100, Limit: 500},
		"join":  joinOn(plan.LeftOuter, input, scanOf(customers, 2), 1, 0),
	} {
		var touched []int64
		for _, size := range []int64{1000, 100_000} {
			f := newFixture(t, Options{Workers: 1})
			f.AddInput(orders, bigints(2), []int{0}, true)
			f.AddInput(customers, bigints(2), []int{0}, true)
			f.commit(changeOf(orders, generate(size, func(i int64) row { return row{i, 7} })), changeOf(customers, rows{{7, 1}: 1}))
			f.view(other, root)
			before := f.touched()
			f.commit(changeOf(orders, rows{{0, 7}: -1}))
			touched = append(touched, f.touched()-before)
		}
		if touched[0] == 0 || touched[1] > 2*touched[0] {
			t.Errorf("%s: deleting the least row touched %d entries of 1,000 rows and %d of 100,000", name, touched[0], touched[1])
		}
	}
}

func TestAnEpochWakesOnlyWhatIsDownstream(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 100)
	f.view(other, countAndMin(scanOf(customers, 2), 1, 0), 0)
	f.commit(changeOf(orders, rows{{1000, 1}: 1}))
	for _, stats := range f.Operators() {
		if stats.Owner == other && stats.Touched+stats.RowsOut > 0 {
			t.Errorf("an unrelated view's %s did work", stats.Kind)
		}
	}
}

func TestASmallEpochAllocatesAlmostNothing(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 1000)
	changes := [][]Change{{changeOf(orders, rows{{5, 5}: -1, {5, 6}: 1})}, {changeOf(orders, rows{{5, 6}: -1, {5, 5}: 1})}}
	allocations := testing.AllocsPerRun(100, func() {
		for _, change := range changes {
			f.commit(change...)
		}
	})
	if perEpoch := allocations / 2; perEpoch > 2 {
		t.Errorf("an epoch made %v allocations", perEpoch)
	}
}
