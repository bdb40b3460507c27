package dataflow

import (
	"context"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Fork is a snapshot plus private changes and definitions: what the graph would
// hold if it were given them. It runs the graph's own nodes over overlays, and
// only those upstream of what it has been asked to read, so it costs what the
// changes do. A view or an index that is added to it is filled when first needed.
type Fork struct {
	definitions
	base  *Snapshot
	steps []forkStep
	// overlay is nil until something is read or checked.
	overlay *overlay
}

type forkStep struct {
	topology *topology
	changes  []Change
}

// Fork returns a fork without changes, which is valid until s is released.
func (s *Snapshot) Fork() *Fork {
	f := &Fork{base: s}
	f.definitions = definitions{topology: s.topology, host: f}
	return f
}

// Fork returns a fork of the open epoch, which is valid until the graph next changes.
func (g *Graph) Fork() *Fork {
	open := &published{topology: g.topology}
	open.pin.Version = g.clock.Step
	return (&Snapshot{published: open}).Fork()
}

// Copy returns a fork that holds what f does now, whatever happens to f, with a
// snapshot of its own for the caller to release.
func (f *Fork) Copy() (*Fork, *Snapshot) {
	c := f.base.again().Fork()
	c.topology, c.steps = f.topology, slices.Clone(f.steps)
	return c, c.base
}

// The state of a fork's own nodes is all in overlays.
func (f *Fork) newBuilder() *builder { return &builder{topology: f.topology, maintained: true} }

func (*Fork) attach(*builder) {}

func (*Fork) fill(_ context.Context, b *builder) error {
	for _, n := range b.added {
		n.unfilled = true
	}
	return nil
}

// Replace is like the Graph's. After an error the fork is only good for RollBack.
func (f *Fork) Replace(ids []plan.ID, build func() error) error {
	if f.withdraw(ids); f.overlay != nil && f.overlay.runsAnyOf(ids) {
		f.overlay = nil
	}
	return build()
}

// Defer adds changes without checking them, and keeps their batches.
func (f *Fork) Defer(changes ...Change) {
	f.steps = append(f.steps, forkStep{f.topology, changes})
}

// Step is Defer for changes that are checked against their inputs' keys. After an
// error the fork is as it was.
func (f *Fork) Step(ctx context.Context, changes ...Change) error {
	var keys []*node
	for _, change := range changes {
		keys = f.topology.appendKeys(keys, change.Input)
	}
	if len(keys) == 0 || slices.ContainsFunc(changes, func(c Change) bool { return c.Unread != nil }) {
		f.Defer(changes...)
		return nil
	}
	if err := f.catchUp(ctx, keys); err != nil {
		return err
	}
	err := f.overlay.step(ctx, f.topology, changes)
	if err == nil {
		f.Defer(changes...)
		f.overlay.applied++
	}
	return err
}

// appendKeys appends the nodes that keep an input's keys unique.
func (t *topology) appendKeys(keys []*node, input plan.ID) []*node {
	if rows := t.relations[input].rows; rows.layout.unique {
		keys = append(keys, rows)
	}
	return append(keys, t.constraints[input]...)
}

// CheckKeys fails if two rows of an input share a unique key.
func (f *Fork) CheckKeys(ctx context.Context, input plan.ID) error {
	return f.catchUp(ctx, f.topology.appendKeys(nil, input))
}

// Query runs a query on the fork.
func (f *Fork) Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error {
	if !f.affects(q) {
		return f.base.Query(ctx, q, emit)
	}
	b := q.build(f.topology, emit)
	if err := f.catchUp(ctx, slices.Concat(b.borrowed, b.upstreamErrors)); err != nil {
		return err
	}
	return q.run(ctx, b, f.overlay.open)
}

// affects reports whether a query can differ from that of the snapshot. It says
// yes, without looking, of a fork that has definitions or many steps.
func (f *Fork) affects(q Query) bool {
	const few = 16
	if f.topology != f.base.topology || len(f.steps) > few {
		return true
	}
	if len(f.steps) == 0 {
		return false
	}
	var read []*node
	plan.Walk(q.Plan, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Scan:
			if q.Given[n.Relation] == nil {
				read = append(read, f.topology.relations[n.Relation].changes)
			}
		case *plan.Search:
			read = append(read, f.topology.relations[n.Relation].changes)
		case *plan.Lookup:
			read = append(read, f.topology.relations[n.Relation].changes)
		}
	})
	upstream := upstreamOf(read, nil)
	return slices.ContainsFunc(f.steps, func(s forkStep) bool {
		return slices.ContainsFunc(s.changes, func(c Change) bool { return upstream[s.topology.relations[c.Input].changes] })
	})
}

// upstreamOf returns some nodes and all that they rest on, stopping short of any that are running.
func upstreamOf(nodes []*node, running map[*node]*instance) map[*node]bool {
	found := map[*node]bool{}
	for pending := slices.Clone(nodes); len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; n != nil && !found[n] && running[n] == nil {
			found[n] = true
			pending = append(append(append(pending, n.inputs...), n.reads...), n.errors)
		}
	}
	return found
}

// catchUp makes the given nodes reflect every step. If one of them has missed
// changes that went through a running node, all start again from the snapshot.
func (f *Fork) catchUp(ctx context.Context, wanted []*node) error {
	if f.overlay == nil {
		f.overlay = newOverlay(f.base)
	}
	missing := upstreamOf(wanted, f.overlay.instances)
	if f.overlay.hasPassed(missing) {
		running := slices.DeleteFunc(slices.Collect(maps.Keys(f.overlay.instances)), func(n *node) bool { return n.unfilled })
		f.overlay, missing = newOverlay(f.base), upstreamOf(append(running, wanted...), nil)
	}
	err := f.overlay.catchUp(ctx, f.steps, missing)
	if err != nil {
		f.overlay = nil
	}
	return err
}

// Mark is a point that a fork can go back to.
type Mark struct {
	topology *topology
	steps    int
}

// Mark returns the present point.
func (f *Fork) Mark() Mark { return Mark{f.topology, len(f.steps)} }

// RollBack takes back what came after a mark. Changes are retracted, at their own cost.
func (f *Fork) RollBack(ctx context.Context, to Mark) {
	if o := f.overlay; o != nil && (f.topology != to.topology || o.retract(ctx, f.steps, to.steps) != nil) {
		f.overlay = nil
	}
	clear(f.steps[to.steps:])
	f.topology, f.steps = to.topology, f.steps[:to.steps]
}
