package dataflow

import (
	"math/rand/v2"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

func (f *fixture) stateBytes(kind string) (bytes int64) {
	for _, stats := range f.Operators() {
		if stats.Owner == other && stats.Kind == kind {
			bytes += stats.MemoryBytes
		}
	}
	return bytes
}

// Rows are a key and a time. An order pairs with the customers of its key from up to 20 before it.
func TestRowsThatNothingWillMeetArePairedWithoutBeingStored(t *testing.T) {
	const window, lastTime = 20, 1000
	length := &plan.Constant{Type: bigint, Value: types.Value{Word: window}}
	join := joinOn(plan.Inner, scanOf(orders, 2), scanOf(customers, 2), 0, 0)
	join.Filters = []plan.Expr{call(t, ">", columnAt(1), columnAt(3)), call(t, "<=", columnAt(1), call(t, "+", columnAt(3), length))}
	join.Ranges = []plan.JoinRange{
		{Left: columnAt(1), Right: columnAt(1), Inequality: plan.Inequality{Greater: true, Strict: true}},
		{Left: columnAt(1), Right: call(t, "+", columnAt(1), length)},
	}
	join.ForgetLeft = plan.Horizon{Column: 1, Marks: []plan.Mark{{Relation: orders}, {Relation: customers}}, Unmet: []plan.Mark{{Relation: customers}}}
	for name, test := range map[string]struct {
		watermark int64
		// crowd is how many customers one key has.
		crowd  int64
		stores bool
	}{"behind": {lastTime, 1, false}, "half behind": {lastTime / 2, 1, true}, "under a crowded key": {lastTime, 100, true}} {
		random := rand.New(rand.NewPCG(3, 4))
		some := func(count, from, to int64) rows {
			return generate(count, func(i int64) row {
				if i%50 == 49 {
					return row{null, from}
				}
				return row{random.Int64N(300), from + random.Int64N(to-from)}
			})
		}
		f := newFixture(t, Options{Workers: 3})
		for _, id := range []plan.ID{orders, customers} {
			f.must(f.Add(t.Context(), Definition{ID: id, Kind: Input, Columns: bigints(2), OnlyGrows: true}))
		}
		f.view(other, join)
		earlier := generate(600, func(i int64) row { return row{10 + i/2, random.Int64N(lastTime)} })
		earlier.add(generate(test.crowd, func(i int64) row { return row{7, i} }))
		f.commit(changeOf(customers, earlier))
		f.Dismiss(Promises{Watermarks: map[plan.ID]int64{customers: test.watermark}})
		before := f.stateBytes("range join")
		for range 8 {
			f.commit(changeOf(orders, some(3000, 0, lastTime)))
		}
		if grown := f.stateBytes("range join") - before; grown > 0 != test.stores {
			t.Errorf("%s: the join has grown by %d bytes", name, grown)
		}
		f.commit(changeOf(customers, some(900, test.watermark, lastTime+window)), changeOf(orders, some(3000, 0, lastTime+window)))
		want, err := f.query(f.Graph, &plan.Join{Schema: join.Schema, Left: join.Left, Right: join.Right, Keys: join.Keys, Filters: join.Filters, Outputs: join.Outputs})
		if f.must(err); len(want) < 1000 {
			t.Fatalf("%s: there are only %d pairs", name, len(want))
		}
		f.expect(f.Graph, scanOf(other, 4), want)
	}
}

func TestTwinsAreExpandedOnce(t *testing.T) {
	series, err := functions.ResolveFunction("generate_series", bigints(2))
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, Options{Workers: 1})
	f.AddInput(orders, bigints(2), []int{0}, true)
	ends := &plan.Map{Schema: bigints(2), Input: scanOf(orders, 2), Outputs: []plan.Expr{&plan.Constant{Type: bigint, Value: types.Value{Word: 1}}, columnAt(1)}}
	root := &plan.Generate{Schema: bigints(4), Input: ends, Sets: []plan.SetCall{{Function: series, Args: []int{0, 1}}}}
	f.view(other, root)
	f.commit(changeOf(orders, generate(1000, func(i int64) row { return row{i, 1 + i%4} })))
	// The last two cancel.
	f.commit(changeOf(orders, rows{{0, 1}: -1, {1, 2}: -1, {1000, 2}: 1}))
	want, err := f.query(f.Graph, root)
	f.must(err)
	f.expect(f.Graph, scanOf(other, 4), want)
	for _, stats := range f.Operators() {
		if stats.Kind == "generate" && stats.RowsOut != 1+2+3+4+1 {
			t.Errorf("%d rows were generated", stats.RowsOut)
		}
	}
}
