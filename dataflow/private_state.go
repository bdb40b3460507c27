package dataflow

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// privateState is the arrangements of a query, or of nodes that are being filled. Nobody
// else reads them, so they have a clock of their own and need no undo past a step.
type privateState struct {
	clock        arrangement.Clock
	arrangements []*arrangement.Arrangement
	hasSpilled   bool
	charge
}

func newPrivateState(budget *memoryBudget, nodes []*node) *privateState {
	p := &privateState{clock: arrangement.Clock{Step: 1, Bulk: true}, charge: charge{budget: budget}}
	for _, n := range nodes {
		p.arrangements = append(p.arrangements, n.state...)
	}
	return p
}

// opener returns a way to the state, and through borrow to the arrangements of other nodes.
func (p *privateState) opener(borrow func(*arrangement.Arrangement) *arrangement.Handle) func(*arrangement.Arrangement) *arrangement.Handle {
	return func(a *arrangement.Arrangement) *arrangement.Handle {
		if slices.Contains(p.arrangements, a) {
			return arrangement.NewHandle(a, &p.clock, nil, nil)
		}
		return borrow(a)
	}
}

// newRun returns a run over the state.
func (p *privateState) newRun(workers int, borrow func(*arrangement.Arrangement) *arrangement.Handle) *run {
	open := p.opener(borrow)
	r := newRun(workers, func(_ *node, a *arrangement.Arrangement) *arrangement.Handle { return open(a) })
	r.private, r.budget, r.bufferLimit, r.overflows = p, p.budget, p.budget.fillBytes, true
	r.counts = true
	return r
}

// endStep follows each step or flush, and moves the state to disk if memory is short.
func (p *privateState) endStep(ctx context.Context) error {
	step := p.clock.Step
	for _, a := range p.arrangements {
		a.EndStep(&p.clock)
		a.Reclaim(step)
	}
	p.clock = arrangement.Clock{Step: step + 1, Published: step, Bulk: true}
	if p.measure(); !p.budget.crowdsOut(p.bytes, p.hasSpilled) {
		return nil
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	for _, a := range p.arrangements {
		for slab := range a.Slabs() {
			a.Evict(slab, step, true)
		}
	}
	p.hasSpilled = true
	p.measure()
	return nil
}

func (p *privateState) flush(ctx context.Context) (err error) {
	for i := 0; i < len(p.arrangements) && err == nil; i++ {
		if a := p.arrangements[i]; a.Freeze(p.clock.Published) {
			err = a.Flush(ctx.Err, p.clock.Published)
		}
	}
	return err
}

func (p *privateState) measure() {
	held := 0
	for _, a := range p.arrangements {
		held += a.MemoryBytes()
	}
	p.set(int64(held))
}

func (p *privateState) release() {
	for _, a := range p.arrangements {
		a.Release()
	}
	p.set(0)
}
