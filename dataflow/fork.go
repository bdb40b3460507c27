package dataflow

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// Fork is a snapshot plus private changes: what the graph would hold if they
// were stepped. It runs the graph's own nodes over overlays, and only those
// upstream of what it has been asked to read, so it costs what the changes do.
type Fork struct {
	snapshot *Snapshot
	steps    [][]Change
	clock    arrangement.Clock
	run      *run
	overlays map[*arrangement.Arrangement]*arrangement.Arrangement
	// applied is how many of steps the run has absorbed.
	applied int
}

// Fork returns a fork without changes, which is valid until s is released.
func (s *Snapshot) Fork() *Fork { return &Fork{snapshot: s} }

// Copy returns a fork that holds what f does now, whatever happens to f, with a
// snapshot of its own for the caller to release.
func (f *Fork) Copy() (*Fork, *Snapshot) {
	s := f.snapshot.again()
	return &Fork{snapshot: s, steps: slices.Clone(f.steps)}, s
}

// Step adds changes, and keeps their batches. They are checked against their
// inputs' keys. After an error the fork is as it was.
func (f *Fork) Step(ctx context.Context, changes ...Change) error {
	var inputs []*node
	for _, change := range changes {
		inputs = append(inputs, f.snapshot.topology.relations[change.Input].rows)
		inputs = append(inputs, f.snapshot.topology.constraints[change.Input]...)
	}
	f.steps = append(f.steps, changes)
	err := f.catchUp(ctx, inputs)
	if err != nil {
		f.steps = f.steps[:len(f.steps)-1]
	}
	return err
}

// Query runs a query on the fork.
func (f *Fork) Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error {
	b := q.build(f.snapshot.topology, emit)
	if len(f.steps) == 0 {
		return q.run(ctx, b, f.snapshot.open)
	}
	if err := f.catchUp(ctx, slices.Concat(b.borrowed, b.upstreamErrors)); err != nil {
		return err
	}
	return q.run(ctx, b, f.open)
}

// catchUp makes the given nodes reflect every step. A node that is new to the
// fork missed the earlier ones, so then all start again from the snapshot.
func (f *Fork) catchUp(ctx context.Context, wanted []*node) error {
	if f.run == nil || slices.ContainsFunc(wanted, func(n *node) bool { return f.run.instances[n] == nil }) {
		f.restart(wanted)
	}
	for ; f.applied < len(f.steps); f.applied++ {
		f.clock.Step++
		if err := f.run.step(ctx, f.snapshot.topology, f.steps[f.applied]); err != nil {
			f.run = nil
			return err
		}
		for _, in := range f.run.active {
			for _, a := range in.state {
				f.overlays[a].EndStep(&f.clock)
			}
		}
		f.run.endStep()
	}
	return nil
}

func (f *Fork) restart(wanted []*node) {
	pending, nodes := slices.Clone(wanted), map[*node]bool{}
	if f.run != nil {
		pending = slices.AppendSeq(pending, maps.Keys(f.run.instances))
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; n != nil && !nodes[n] {
			nodes[n] = true
			pending = append(append(append(pending, n.inputs...), n.reads...), n.errors)
		}
	}
	f.clock, f.applied = arrangement.Clock{Step: 1}, 0
	f.overlays = map[*arrangement.Arrangement]*arrangement.Arrangement{}
	f.run = newRun(1, func(_ *node, a *arrangement.Arrangement) *arrangement.Handle { return f.open(a) })
	for _, n := range slices.SortedFunc(maps.Keys(nodes), func(a, b *node) int { return cmp.Compare(a.order, b.order) }) {
		f.run.add(n)
	}
}

func (f *Fork) open(a *arrangement.Arrangement) *arrangement.Handle {
	if f.overlays[a] == nil {
		f.overlays[a] = a.Overlay()
	}
	return arrangement.NewHandle(f.overlays[a], &f.clock, a, &f.snapshot.pin)
}
