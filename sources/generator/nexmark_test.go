package generator

import (
	"math"
	"slices"
	"testing"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/internal/sourcetest"
	"github.com/freshet-db/freshet/sql/types"
)

func nexmarkRows(t *testing.T, table string, events int64) *batch.Batch {
	rows, err := Nexmark(table, 0, events, 0)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestNexmarkHasItsProportions(t *testing.T) {
	const events = 100_000
	people, auctions, bids := nexmarkRows(t, "person", events), nexmarkRows(t, "auction", events), nexmarkRows(t, "bid", events)
	if people.Len() != 2000 || auctions.Len() != 6000 || bids.Len() != 92_000 {
		t.Fatalf("%d people, %d auctions and %d bids", people.Len(), auctions.Len(), bids.Len())
	}
	share := func(rows *batch.Batch, column int, holds func(v *types.Vector, row int) bool) (sum float64) {
		for row := range rows.Len() {
			if holds(&rows.Columns[column], row) {
				sum++
			}
		}
		return sum / float64(rows.Len())
	}
	hot := func(v *types.Vector, row int) bool { return v.Words[row]%100 == 0 }
	inSequence := func(v *types.Vector, row int) bool { return v.Words[row] == int64(1000+row) }
	for what, shares := range map[string][2]float64{
		"people in sequence":   {share(people, 0, inSequence), 1},
		"auctions in sequence": {share(auctions, 0, inSequence), 1},
		"hot auctions":         {share(bids, 0, hot), 0.5},
		"hot bidders":          {share(bids, 1, hot), 0.75},
		"hot sellers":          {share(auctions, 7, hot), 0.75},
		"category 14":          {share(auctions, 8, func(v *types.Vector, row int) bool { return v.Words[row] == 14 }), 0.2},
		"prices under 10,000":  {share(bids, 2, func(v *types.Vector, row int) bool { return v.Words[row] < 10_000 }), 1.0 / 3},
		"hot channels":         {share(bids, 3, func(v *types.Vector, row int) bool { return slices.Contains(hotChannels, string(v.Bytes(row))) }), 0.5},
	} {
		if math.Abs(shares[0]-shares[1]) > 0.02 {
			t.Errorf("%s: a share of %.3f, not %.3f", what, shares[0], shares[1])
		}
	}
	if times := bids.Columns[5].Words; times[len(times)-1]-times[0] != 9_999_000 {
		t.Errorf("the bids span %d µs", times[len(times)-1]-times[0])
	}
}

func TestANexmarkSourceHasItsTablesShareOfTheEvents(t *testing.T) {
	for table := range nexmarkTables {
		rows, want := nexmarkRows(t, table, 5003), []string{}
		for row := range rows.Len() {
			want = append(want, sourcetest.ShowRow(rows, row))
		}
		got := finish(t, newHost(t, "nexmark", "", "count=5003 commit_interval=1ns table="+table))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s has %d rows, of which the first is %s; want %d", table, len(got), got[0], len(want))
		}
		if slices.Equal(got, finish(t, newHost(t, "nexmark", "", "count=5003 seed=1 table="+table))) {
			t.Errorf("the seed has no effect on %s", table)
		}
	}
}
