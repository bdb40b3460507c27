package dataflow

import (
	"context"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Change is batches of changes to one input.
type Change struct {
	Input   plan.ID
	Batches []*batch.Batch
	// ByKey says that the batches have only the columns of the input's unique key, and retract whatever rows were
	// under those before the step. It is for the Graph, and for the first change of a step.
	ByKey bool
	// Unread stands in for Batches in a Fork, which reads it only if it has to, and until then checks no key by it.
	Unread Rows
}

// Step applies changes, all at once, to their inputs and to everything
// downstream. After an error, such as ErrTooLarge, the graph is as it was before the step.
func (g *Graph) Step(ctx context.Context, changes ...Change) error {
	counted, failed := len(g.counted), len(g.failed)
	g.count(changes)
	err := g.step(ctx, func() error { return g.live.feedAll(g.topology, changes) })
	if err != nil {
		g.uncount(counted)
		g.heal(failed)
		return err
	}
	g.countRetracted(changes)
	return nil
}

// bulkRows take some tens of milliseconds to store.
const bulkRows = 1 << 15

// StepLarge is Step for changes of any consequence, and keeps memory within the
// budget as it goes. After an error the open epoch must be rolled back.
func (g *Graph) StepLarge(ctx context.Context, changes ...Change) error {
	g.live.overflows = true
	defer func() { g.live.overflows, g.clock.Bulk = false, false }()
	g.clock.Bulk = slices.ContainsFunc(changes, func(c Change) bool { return countChanges(c.Batches) >= bulkRows })
	g.count(changes)
	step := func(feed func() error) error {
		if err := g.relieve(ctx); err != nil {
			return err
		}
		return g.step(ctx, feed)
	}
	if err := step(func() error { return g.live.feedAll(g.topology, changes) }); err != nil {
		return err
	}
	g.countRetracted(changes)
	return g.live.drainBacklogs(step)
}

// step settles what feed sets off. If a view is to blame for its failure, it fails that view and does without.
func (g *Graph) step(ctx context.Context, feed func() error) error {
	for {
		err := g.attempt(ctx, feed)
		if err == nil {
			return nil
		}
		fault, ok := errors.AsType[*viewFault](err)
		if !ok {
			return err
		}
		g.fail(fault)
	}
}

func (g *Graph) attempt(ctx context.Context, feed func() error) error {
	r, backlogs := g.live, len(g.live.backlogs)
	g.clock.Step++
	r.ctx = ctx
	defer r.endStep()
	err := feed()
	if err == nil {
		err = r.settle()
	}
	if err != nil {
		for _, in := range r.active {
			for _, a := range in.state {
				a.UndoStep(&g.clock)
				g.undoing[a] = true
			}
			if in.counts && in.census != nil {
				in.census.endStep()
			}
		}
		r.dropBacklogs(backlogs)
		return err
	}
	g.stepped = true
	for _, in := range r.active {
		for _, a := range in.state {
			a.EndStep(&g.clock)
			g.undoing[a] = true
		}
		if in.counts && in.census != nil {
			g.countStep(in.node)
		}
		g.watches.record(in)
		g.waitingChanged = g.waitingChanged || in.awaits != nil
	}
	return nil
}

// HasStepped reports whether the open epoch has anything to publish or roll back.
func (g *Graph) HasStepped() bool { return g.stepped }

// Rollback takes back every step of an open epoch in which nothing was added or dropped.
func (g *Graph) Rollback() {
	for a := range g.undoing {
		a.UndoEpoch(&g.clock)
	}
	g.watches.rollback()
	g.uncount(0)
	g.heal(0)
	g.stepped = false
	if g.live.work.restart(); g.flushedOpenEpoch {
		// Memory may lack the state as of the published version, but has it as of a later one.
		latest := g.published[len(g.published)-1]
		g.Publish(latest.epoch, latest.attachment)
	}
}
