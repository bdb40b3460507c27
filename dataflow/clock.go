package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// ClockTypes are the columns of the input plan.ClockID.
var ClockTypes = []types.Type{types.Of(types.TimestampTZ)}

var clockQuery = Query{Plan: &plan.Scan{Schema: ClockTypes, Relation: plan.ClockID, Columns: []int{0}}}

// ReadsClock reports whether any view does.
func (g *Graph) ReadsClock() bool {
	const ownRows = 1
	return len(g.live.instances[g.topology.relations[plan.ClockID].changes].outputs) > ownRows
}

// ClockChange returns the change that sets the clock to a timestamp word, or that
// empties it while nothing reads it, so that a new view never sees a stale time.
func (g *Graph) ClockChange(ctx context.Context, now int64) (*batch.Batch, error) {
	change := batch.New(ClockTypes)
	err := g.Query(ctx, clockQuery, func(b *batch.Batch) error {
		change.AppendRow(b, 0, -1)
		return nil
	})
	if g.ReadsClock() {
		change.AppendValues(1, types.Value{Word: now})
	}
	return change, err
}

// Tick steps a ClockChange, and reports whether that can have changed a view. With large it is a StepLarge.
func (g *Graph) Tick(ctx context.Context, change *batch.Batch, large bool) (mattered bool, err error) {
	before, failed, step := g.live.crossings.Load(), len(g.failed), g.Step
	if large {
		step = g.StepLarge
	}
	err = step(ctx, Change{Input: plan.ClockID, Batches: []*batch.Batch{change}})
	return g.live.crossings.Load() != before || len(g.failed) > failed, err
}

// StartClock sets the clock to a timestamp word if it is empty, for a view that is the first to read it.
func (f *Fork) StartClock(ctx context.Context, now int64) error {
	running := false
	err := f.Query(ctx, clockQuery, func(*batch.Batch) error {
		running = true
		return nil
	})
	if err == nil && !running {
		change := batch.New(ClockTypes)
		change.AppendValues(1, types.Value{Word: now})
		f.Defer(Change{Input: plan.ClockID, Batches: []*batch.Batch{change}})
	}
	return err
}
