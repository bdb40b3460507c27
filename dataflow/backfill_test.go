package dataflow

import (
	"math/rand/v2"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/teststore"
)

// churn commits random changes to two inputs.
type churn struct {
	*fixture
	random *rand.Rand
	inputs [2]rows
}

func (c *churn) commit() {
	var changes []Change
	for side, input := range c.inputs {
		change := rows{}
		for range c.random.IntN(40) {
			if picked := (row{c.random.Int64N(40), c.random.Int64N(4)}); input[picked] > 0 {
				change[picked] = -input[picked]
			} else if c.random.IntN(3) == 0 {
				change[picked] = 1 + c.random.Int64N(2)
			}
		}
		input.add(change)
		changes = append(changes, changeOf(orders+plan.ID(side), change))
	}
	c.must(c.StepLarge(c.t.Context(), changes...))
	_, err := c.Outputs()
	c.must(err)
	c.publish()
	c.must(c.Relieve(c.t.Context()))
}

func TestABackfillCatchesUpWithWhatItShares(t *testing.T) {
	const sharer, filled = other, other + 1
	for variant := range 4 * len(joinNames) {
		files := teststore.New()
		options := []Options{{Workers: 2}, {Workers: 3, Store: files, Memory: 1, Buffers: 2 << 10}}[variant%2]
		c := &churn{fixture: newFixture(t, options), random: rand.New(rand.NewPCG(uint64(variant), 0)), inputs: [2]rows{{}, {}}}
		c.AddInput(orders, bigints(2), []int{0}, false)
		c.AddInput(customers, bigints(2), nil, false)
		c.view(sharer, joinOn(plan.Inner, scanOf(customers, 2), scanOf(customers, 2), 0, 0))
		first := joinOn(plan.JoinKind(variant/4), scanOf(orders, 2), scanOf(customers, 2), 0, 0)
		if first.Kind == plan.Semi || first.Kind == plan.Anti {
			first.Schema, first.Outputs = bigints(2), sequence(0, 2)
		}
		// The second join reads the same arrangement as the first, under keys that it may not have reached.
		var root plan.Node = countAndMin(joinOn(plan.LeftOuter, project(first, nil, []int{0, 1}), scanOf(orders, 2), 1, 0), 0, 3)
		if variant&2 != 0 {
			root = first
		}
		c.commit()
		backfill := c.NewBackfill(Definition{ID: filled, Kind: View, Plan: root, Env: testEnv})
		for round := range 4 {
			c.commit()
			backfill.Advance()
			for range 1 + c.random.IntN(4) {
				c.commit()
			}
			if c.must(backfill.Work(t.Context())); round == 1 {
				c.Drop(sharer)
			}
		}
		c.must(backfill.Adopt(t.Context()))
		c.publish()
		backfill.Close()
		for range 3 {
			want, err := c.query(c.Graph, root)
			c.must(err)
			c.expect(c.Graph, scanOf(filled, len(root.Types())), want)
			c.commit()
		}
		for _, id := range []plan.ID{filled, orders, customers} {
			c.Drop(id)
		}
		c.publish()
		if left := c.Operators(); len(left) > 0 {
			t.Fatalf("%v are left", left)
		}
		if c.Close(); files.Bytes() > 0 || c.budget.transient.Load() != 0 {
			t.Fatalf("%d bytes of files and %d of memory are left", files.Bytes(), c.budget.transient.Load())
		}
	}
}

func TestStateStaysWithinItsBudgetAndKeepsTheHotKeys(t *testing.T) {
	const budget, count, hot = 1 << 20, 200_000, 2000
	f := newShop(t, Options{Workers: 2, Store: teststore.New(), Memory: budget, Buffers: budget / 16}, 0)
	commit := func(change rows) {
		f.must(f.StepLarge(t.Context(), changeOf(orders, change)))
		f.publish()
		if f.must(f.Relieve(t.Context())); f.budget.resident.Load() > budget {
			t.Fatalf("%d bytes are resident", f.budget.resident.Load())
		}
	}
	// All the orders are in ten groups of the join, and two of the minimum.
	for first := int64(0); first < count; first += 20_000 {
		commit(generate(20_000, func(i int64) row { return row{first + i, i % 10} }))
	}
	f.expect(f.Graph, scanOf(byRegion, 3), rows{{0, count / 2, 0}: 1, {1, count / 2, 1}: 1})
	for round := range int64(40) {
		change := rows{}
		for id := range int64(hot) {
			change[row{id, (id + round) % 10}], change[row{id, (id + round + 1) % 10}] = -1, 1
		}
		for id := hot + 500*round; id < hot+500*(round+1); id++ {
			change[row{id, id % 10}] = -1
		}
		commit(change)
	}
	if resident := f.topology.relations[orders].rows.state[0].Entries(); resident < hot {
		t.Errorf("only %d of the table's entries are in memory", resident)
	}
	f.expect(f.Graph, scanOf(byRegion, 3), rows{{0, count/2 - 10_000, 0}: 1, {1, count/2 - 10_000, 1}: 1})
}
