package dataflow

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/teststore"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

const (
	orders plan.ID = iota + 1
	customers
	byRegion
	other
)

// newShop has orders (id, customer), customers (id, region), and a view of the
// count and least order id in each of two regions.
func newShop(t *testing.T, options Options, orderCount int64) *fixture {
	f := newFixture(t, options)
	f.AddInput(orders, bigints(2), []int{0}, true)
	f.AddInput(customers, bigints(2), []int{0}, true)
	f.commit(
		changeOf(orders, generate(orderCount, func(i int64) row { return row{i, i % 10} })),
		changeOf(customers, generate(10, func(i int64) row { return row{i, i % 2} })))
	f.view(byRegion, countAndMin(joinOn(plan.Inner, scanOf(orders, 2), scanOf(customers, 2), 1, 0), 3, 0), 0)
	return f
}

func TestCommitsGoOnDuringAPinnedScan(t *testing.T) {
	const count = 300_000
	f := newShop(t, Options{Workers: 2}, count)
	snapshot := f.Snapshot()
	defer snapshot.Release()
	seen, commits := rows{}, int64(0)
	// The commits run inside the scan, so it would deadlock if it held a lock between chunks.
	f.must(snapshot.Query(t.Context(), Query{Plan: scanOf(orders, 2), Env: testEnv}, func(b *batch.Batch) error {
		seen.addBatch(b)
		for range 20 {
			id := commits * 97 % count
			f.commit(changeOf(orders, rows{{id, id % 10}: -1, {count + commits, 1}: 1}))
			commits++
		}
		return nil
	}))
	if want := generate(count, func(i int64) row { return row{i, i % 10} }); commits < 2000 || !maps.Equal(seen, want) {
		t.Fatalf("the scan saw %d rows, not those of its epoch, over %d commits", len(seen), commits)
	}
	f.expect(snapshot, scanOf(byRegion, 3), rows{{0, count / 2, 0}: 1, {1, count / 2, 1}: 1})
	latest, err := f.query(f.Graph, scanOf(orders, 2))
	if f.must(err); len(latest) != count || latest[row{0, 0}] != 0 || latest[row{count, 1}] != 1 {
		t.Fatal("the commits are not in the latest epoch")
	}
}

func TestTheOldestSnapshotExpiresPastTheUndoLimit(t *testing.T) {
	f := newShop(t, Options{Workers: 1, UndoLimit: 64 << 10}, 1000)
	old := f.Snapshot()
	defer old.Release()
	for i := range int64(500) {
		f.commit(changeOf(orders, rows{{i, i % 10}: -1}))
	}
	recent := f.Snapshot()
	defer recent.Release()
	f.commit(changeOf(orders, rows{{500, 0}: -1}))
	if _, err := f.query(old, scanOf(orders, 2)); err == nil || sqlerr.From(err).Code != sqlerr.SnapshotTooOld {
		t.Fatalf("the old snapshot gave %v", err)
	}
	f.expect(recent, scanOf(byRegion, 3), rows{{0, 250, 500}: 1, {1, 250, 501}: 1})
}

func TestAForkAnswersWhatIfAndLeavesTheGraphAlone(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 100_000)
	live, before := rows{{0, 50_000, 0}: 1, {1, 50_000, 1}: 1}, f.Operators()
	snapshot := f.Snapshot()
	defer snapshot.Release()
	fork := snapshot.Fork()
	f.must(fork.Step(t.Context(), changeOf(orders, rows{{0, 0}: -1, {-5, 3}: 1})))
	f.expect(fork, scanOf(byRegion, 3), rows{{0, 49_999, 2}: 1, {1, 50_001, -5}: 1})
	overlaid := 0
	for _, overlay := range fork.overlay.state {
		overlaid += overlay.Bytes()
	}
	if overlaid > 32<<10 {
		t.Errorf("two changed rows made %d bytes of overlay", overlaid)
	}
	var duplicate *DuplicateKeyError
	if err := fork.Step(t.Context(), changeOf(orders, rows{{7, 0}: 1})); !errors.As(err, &duplicate) {
		t.Fatalf("a duplicate key gave %v", err)
	}
	f.must(fork.Step(t.Context(), changeOf(customers, rows{{3, 1}: -1, {3, 2}: 1})))
	whatIf := rows{{0, 49_999, 2}: 1, {1, 40_000, 1}: 1, {2, 10_001, -5}: 1}
	f.expect(fork, scanOf(byRegion, 3), whatIf)

	if after := f.Operators(); !slices.Equal(before, after) {
		t.Errorf("the live operators changed from %v to %v", before, after)
	}
	f.expect(f.Graph, scanOf(byRegion, 3), live)
	f.expect(snapshot, scanOf(byRegion, 3), live)
	f.commit(changeOf(orders, rows{{1, 1}: -1}))
	f.expect(fork, scanOf(byRegion, 3), whatIf)
}

func TestAFailedStoreReadUndoesTheStep(t *testing.T) {
	store, broken := teststore.New(), errors.New("the disk is gone")
	f := newShop(t, Options{Workers: 2, Store: store, Memory: 1}, 5000)
	f.must(f.Relieve(t.Context()))
	for _, stats := range f.Operators() {
		if stats.MemoryBytes != 0 {
			t.Errorf("%s holds %d bytes after eviction", stats.Kind, stats.MemoryBytes)
		}
	}
	// The table's entry is then in memory, so the step fails only after it has written.
	f.commit(changeOf(orders, rows{{0, 0}: -1, {0, 20}: 1}))
	change := changeOf(orders, rows{{0, 20}: -1, {0, 1}: 1})
	store.FailWith(broken)
	if err := f.Step(t.Context(), change); !errors.Is(err, broken) {
		t.Fatalf("the step gave %v", err)
	}
	store.FailWith(nil)
	f.expect(f.Graph, scanOf(byRegion, 3), rows{{0, 2499, 2}: 1, {1, 2500, 1}: 1})
	f.commit(change)
	f.expect(f.Graph, scanOf(byRegion, 3), rows{{0, 2499, 2}: 1, {1, 2501, 0}: 1})
}

func TestViewsShareAnArrangementUntilTheLastIsDropped(t *testing.T) {
	f := newShop(t, Options{Workers: 2}, 100)
	arrangements := func() (count int) {
		for _, stats := range f.Operators() {
			if stats.Kind == "arrange" {
				count++
			}
		}
		return count
	}
	// The two tables, and orders by customer.
	if got := arrangements(); got != 3 {
		t.Fatalf("one view has %d arrangements", got)
	}
	for id := other; id < other+10; id++ {
		f.view(id, countAndMin(joinOn(plan.Inner, scanOf(orders, 2), scanOf(customers, 2), 1, 0), 3, 1), 0)
	}
	f.Drop(byRegion)
	if got := arrangements(); got != 3 {
		t.Fatalf("ten views have %d arrangements", got)
	}
	f.commit(changeOf(customers, rows{{0, 0}: -1}))
	f.expect(f.Graph, scanOf(other, 3), rows{{0, 40, 2}: 1, {1, 50, 1}: 1})
	for id := other; id < other+10; id++ {
		f.Drop(id)
	}
	if got := f.Operators(); len(got) != 4 {
		t.Fatalf("the two tables are left with %v", got)
	}
}

func TestOutputsAreConsolidatedAndHeldWhileAViewFails(t *testing.T) {
	f := newFixture(t, Options{Workers: 2})
	f.AddInput(orders, bigints(2), nil, false)
	f.view(other, &plan.Map{Schema: bigints(1), Input: scanOf(orders, 2), Outputs: []plan.Expr{call(t, "/", columnAt(0), columnAt(1))}})
	f.Watch(other)
	for i, epoch := range []struct {
		steps []rows
		want  rows
		fails bool
	}{
		{steps: []rows{{{6, 2}: 1}, {{8, 2}: 1}, {{8, 2}: -1}}, want: rows{{3}: 1}},
		{steps: []rows{{{6, 2}: -1, {9, 3}: 1}}},
		{steps: []rows{{{1, 0}: 1, {5, 1}: 1}}, want: rows{}, fails: true},
		{steps: []rows{{{1, 0}: -1, {9, 3}: -1}}, want: rows{{5}: 1, {3}: -1}},
	} {
		for _, step := range epoch.steps {
			f.must(f.Step(t.Context(), changeOf(orders, step)))
		}
		got := rows{}
		outputs, err := f.Outputs()
		f.must(err)
		if f.publish(); (len(outputs) == 0) != (epoch.want == nil) {
			t.Fatalf("epoch %d has outputs %v", i, outputs)
		}
		for _, output := range outputs {
			for _, b := range output.Batches {
				got.addBatch(b)
			}
			if !maps.Equal(got, epoch.want) || (output.Err != nil) != epoch.fails {
				t.Fatalf("epoch %d gave %v, %v", i, got, output.Err)
			}
		}
	}
}

func TestWhatAFailingViewHoldsFollowsItsSize(t *testing.T) {
	f := newFixture(t, Options{Workers: 1})
	f.AddInput(orders, bigints(2), nil, false)
	f.view(other, &plan.Map{Schema: bigints(1), Input: scanOf(orders, 2), Outputs: []plan.Expr{call(t, "/", columnAt(0), columnAt(1))}})
	f.commit(changeOf(orders, rows{{0, 1}: 1, {1, 0}: 1}))
	f.Watch(other)
	for i := range int64(1000) {
		f.must(f.Step(t.Context(), changeOf(orders, rows{{i, 1}: -1, {i + 1, 1}: 1})))
		_, err := f.Outputs()
		f.must(err)
		f.publish()
	}
	if held := f.watches.byID[other].held.Len(); held == 0 || held > 8 {
		t.Fatalf("%d changes are held for one changed row", held)
	}
}

func TestAPanickingFunctionFailsOnlyItsRow(t *testing.T) {
	fragile := &functions.Function{Kernel: func(c *functions.Call) {
		for _, row := range c.Rows {
			c.Out.Words[row] = []int64{10, 20}[c.Args[0].Words[row]]
		}
	}}
	f := newFixture(t, Options{Workers: 1})
	f.AddInput(orders, bigints(2), nil, false)
	f.view(other, &plan.Map{Schema: bigints(1), Input: scanOf(orders, 2), Outputs: []plan.Expr{&plan.Call{Function: fragile, Args: []plan.Expr{columnAt(0)}, Type: bigint}}})
	f.commit(changeOf(orders, rows{{0, 0}: 1, {5, 0}: 1, {1, 0}: 1}))
	if _, err := f.query(f.Graph, scanOf(other, 1)); err == nil || sqlerr.From(err).Code != sqlerr.InternalError {
		t.Fatalf("the view gave %v", err)
	}
	f.commit(changeOf(orders, rows{{5, 0}: -1}))
	f.expect(f.Graph, scanOf(other, 1), rows{{10}: 1, {20}: 1})
}
