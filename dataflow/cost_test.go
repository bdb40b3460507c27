package dataflow

import (
	"maps"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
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

func TestUpdatingAColumnThatAJoinDoesNotUsePairsNothing(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 1000)
	ids := &plan.Scan{Schema: bigints(1), Relation: customers, Columns: []int{0}}
	f.view(other, &plan.Join{Schema: bigints(1), Left: scanOf(orders, 2), Right: ids, Keys: []plan.JoinKey{{Left: 1}}, Outputs: []int{0}})
	f.commit(changeOf(customers, rows{{3, 1}: -1, {3, 0}: 1}))
	for _, stats := range f.Operators() {
		if stats.Owner == other && stats.RowsOut > 0 {
			t.Errorf("%s gave %d rows", stats.Kind, stats.RowsOut)
		}
	}
}

func TestACachedLookupFollowsItsSnapshotAndParameters(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 100)
	id := &plan.Parameter{Type: bigints(1)[0]}
	lookup := &plan.Lookup{Schema: bigints(1), Relation: orders, Index: orders, Columns: []int{1}, Keys: [][]plan.Expr{{id}}}
	q := Query{Plan: &plan.Map{Schema: bigints(2), Input: lookup, Outputs: []plan.Expr{id, &plan.Column{Type: id.Type}}}, Cache: &Cache{}}
	old := f.Snapshot()
	defer old.Release()
	f.commit(changeOf(orders, rows{{5, 5}: -1, {5, 9}: 1}))
	for range 3 {
		for reader, want := range map[Reader]rows{old: {{5, 5}: 1, {6, 6}: 1}, f.Graph: {{5, 9}: 1, {6, 6}: 1}} {
			got := rows{}
			for _, key := range []int64{5, 6, 1000} {
				q.Env = &Env{Parameters: []types.Value{{Word: key}}}
				f.must(reader.Query(t.Context(), q, func(b *batch.Batch) error { got.addBatch(b); return nil }))
			}
			if !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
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

func TestAChangeReachesOnlyTheViewsWhoseConstantItHas(t *testing.T) {
	const tenants = 40
	f := newFixture(t, Options{Workers: 2})
	f.AddInput(orders, bigints(2), nil, false)
	ofTenant := func(tenant int64, column int) plan.Node {
		equal := call(t, "=", columnAt(column), &plan.Constant{Value: types.Value{Word: tenant}, Type: bigint})
		return project(scanOf(orders, 2), []plan.Expr{equal}, []int{0, 1})
	}
	for view := range int64(2 * tenants) {
		f.view(100+plan.ID(view), ofTenant(view%tenants, int(view/70)))
	}
	f.Drop(103)
	f.publish()
	f.commit(changeOf(orders, rows{{3, 1000}: 1, {null, null}: 1}))
	scanned := map[plan.ID]int64{}
	for _, stats := range f.Operators() {
		if stats.Kind == scanKind && stats.RowsOut > 0 {
			scanned[stats.Owner] = stats.RowsOut
		}
	}
	if want := map[plan.ID]int64{103 + tenants: 1}; !maps.Equal(scanned, want) {
		t.Errorf("the views scanned %v rows, not %v", scanned, want)
	}
	f.commit(changeOf(orders, generate(9000, func(i int64) row { return row{i % 50, i % 47} })), changeOf(orders, rows{{3, 1000}: -1}))
	for view := range int64(2 * tenants) {
		if want, err := f.query(f.Graph, ofTenant(view%tenants, int(view/70))); view != 3 {
			f.must(err)
			f.expect(f.Graph, scanOf(100+plan.ID(view), 2), want)
		}
	}
}

func TestAWideValueIsNotRepeatedThroughAWholeBatch(t *testing.T) {
	text := types.Of(types.Text)
	f := newFixture(t, Options{Workers: 1})
	f.AddInput(orders, bigints(2), nil, false)
	f.commit(changeOf(orders, generate(3000, func(i int64) row { return row{i} })))
	wide := &plan.Values{Schema: plan.Schema{text, bigint, bigint}, Rows: [][]plan.Expr{{
		&plan.Constant{Value: types.Value{Bytes: strings.Repeat("x", 100_000)}, Type: text},
		&plan.Constant{Value: types.Value{Word: 1}, Type: bigint}, &plan.Constant{Value: types.Value{Word: 3000}, Type: bigint},
	}}}
	series, err := functions.ResolveFunction("generate_series", []types.Type{bigint, bigint})
	f.must(err)
	for _, root := range []plan.Node{
		&plan.Join{Schema: plan.Schema{text}, Left: wide, Right: scanOf(orders, 2), Outputs: []int{0}},
		&plan.Generate{Schema: append(plan.Schema{text}, bigints(4)...), Input: wide, Sets: []plan.SetCall{{Function: series, Args: []int{1, 2}}}},
	} {
		total, most := 0, 0
		f.must(f.Query(t.Context(), Query{Plan: root, Env: testEnv}, func(b *batch.Batch) error {
			total, most = total+b.Len(), max(most, b.Len())
			return nil
		}))
		if total != 3000 || most > 50 {
			t.Errorf("%T gave %d rows, up to %d at once", root, total, most)
		}
	}
}
