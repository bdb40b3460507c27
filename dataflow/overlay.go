package dataflow

import (
	"context"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// overlay is the run of a fork: some nodes, with what the fork's steps have made of their state.
type overlay struct {
	*run
	base  *Snapshot
	clock arrangement.Clock
	state map[*arrangement.Arrangement]*arrangement.Arrangement
	// applied is how many of the fork's steps the run has absorbed, and fed has the inputs that they changed.
	applied int
	fed     []*node
}

func newOverlay(base *Snapshot) *overlay {
	o := &overlay{base: base, clock: arrangement.Clock{Step: 1}, state: map[*arrangement.Arrangement]*arrangement.Arrangement{}}
	o.run = o.newRun()
	return o
}

func (o *overlay) newRun() *run {
	return newRun(1, func(_ *node, a *arrangement.Arrangement) *arrangement.Handle { return o.open(a) })
}

func (o *overlay) open(a *arrangement.Arrangement) *arrangement.Handle {
	if o.state[a] == nil {
		o.state[a] = a.Overlay()
	}
	return arrangement.NewHandle(o.state[a], &o.clock, a, &o.base.pin)
}

func (o *overlay) runsAnyOf(owners []plan.ID) bool {
	for n := range o.instances {
		if slices.Contains(owners, n.owner) {
			return true
		}
	}
	return false
}

// hasPassed reports whether changes have gone by that some nodes would have needed.
func (o *overlay) hasPassed(missing map[*node]bool) bool {
	if len(o.fed) == 0 || len(missing) == 0 {
		return false
	}
	upstream := upstreamOf(slices.DeleteFunc(slices.Collect(maps.Keys(missing)), func(n *node) bool { return n.unfilled }), nil)
	return slices.ContainsFunc(o.fed, func(input *node) bool { return upstream[input] })
}

// catchUp adds nodes that no change has passed, and absorbs all of steps.
func (o *overlay) catchUp(ctx context.Context, steps []forkStep, missing map[*node]bool) error {
	var unfilled []*node
	first := o.applied
	for _, n := range inOrder(maps.Keys(missing)) {
		if n.unfilled {
			unfilled = append(unfilled, n)
		} else if o.add(n).muted = n.health.failureAt(o.base.pin.Version) != nil; n.kind == inputKind {
			first = 0
		}
	}
	for i := first; i < len(steps); i++ {
		s := steps[i]
		if i < o.applied {
			s.changes = slices.DeleteFunc(slices.Clone(s.changes), func(c Change) bool { return !missing[s.topology.relations[c.Input].changes] })
		}
		if err := o.step(ctx, s.topology, s.changes); err != nil {
			return err
		}
	}
	o.applied = len(steps)
	return o.fillInTurn(ctx, unfilled)
}

// fillInTurn fills each view or index in a run of its own. In a shared one, a scan
// of a view would be sent the view's rows as well as read them.
func (o *overlay) fillInTurn(ctx context.Context, unfilled []*node) error {
	for len(unfilled) > 0 {
		count := 1
		for count < len(unfilled) && unfilled[count].owner == unfilled[0].owner {
			count++
		}
		o.clock.Step++
		if err := o.newRun().fill(ctx, unfilled[:count]); err != nil {
			return err
		}
		for _, n := range unfilled[:count] {
			o.add(n)
			o.eachState(n, (*arrangement.Arrangement).EndStep)
		}
		unfilled = unfilled[count:]
	}
	return nil
}

// step feeds those of the changes whose inputs are running. After an error the state is as it was.
func (o *overlay) step(ctx context.Context, t *topology, changes []Change) error {
	changes = slices.Clone(changes)
	for i, change := range changes {
		input := t.relations[change.Input].changes
		if o.instances[input] == nil {
			continue
		}
		if !slices.Contains(o.fed, input) {
			o.fed = append(o.fed, input)
		}
		if change.Unread == nil {
			continue
		}
		err := change.Unread(func(b *batch.Batch) error {
			changes[i].Batches = append(changes[i].Batches, b.Clone())
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	o.clock.Step++
	defer o.endStep()
	o.ctx = ctx
	end, err := (*arrangement.Arrangement).EndStep, o.feedAll(t, changes)
	if err == nil {
		err = o.settle()
	}
	if err != nil {
		end = (*arrangement.Arrangement).UndoStep
	}
	for _, in := range o.active {
		o.eachState(in.node, end)
	}
	return err
}

func (o *overlay) eachState(n *node, end func(*arrangement.Arrangement, *arrangement.Clock)) {
	for _, a := range n.state {
		if own := o.state[a]; own != nil {
			end(own, &o.clock)
		}
	}
}

// retract takes back the steps after the first so many, which all have one topology.
func (o *overlay) retract(ctx context.Context, steps []forkStep, keep int) error {
	if o.applied <= keep {
		return nil
	}
	var opposite []Change
	for _, s := range steps[keep:o.applied] {
		for _, change := range s.changes {
			negated := Change{Input: change.Input}
			for _, b := range change.Batches {
				negated.Batches = append(negated.Batches, b.Negated())
			}
			if change.Unread != nil {
				negated.Unread = func(emit func(*batch.Batch) error) error {
					return change.Unread(func(b *batch.Batch) error { return emit(b.Negated()) })
				}
			}
			opposite = append(opposite, negated)
		}
	}
	o.applied = keep
	return o.step(ctx, steps[keep].topology, opposite)
}
