package dataflow

import (
	"context"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// Relieve brings the memory of the graph's state within its budget. It is called between epochs.
func (g *Graph) Relieve(ctx context.Context) error {
	now := time.Now()
	if g.untidy.Swap(false) {
		// Commits wait for it, so it takes its time in proportion to theirs.
		horizon, deadline := g.reclaim(), now.Add(max(now.Sub(g.relievedAt)/4, time.Millisecond))
		g.tidy(horizon, deadline)
	}
	g.relievedAt = now
	return g.relieve(ctx)
}

// tidy goes on from the arrangement at which it last ran out of time.
func (g *Graph) tidy(horizon uint64, deadline time.Time) {
	for range g.arrangements {
		if !g.arrangements[g.tidying%len(g.arrangements)].Tidy(horizon, deadline) {
			g.untidy.Store(true)
			return
		}
		g.tidying++
	}
}

// NeedsRelief reports whether Relieve has anything to do. It may be called from any goroutine.
func (g *Graph) NeedsRelief() bool {
	g.mutex.Lock()
	released := slices.ContainsFunc(g.published[:len(g.published)-1], func(p *published) bool { return p.readers == 0 })
	g.mutex.Unlock()
	if released {
		g.untidy.Store(true)
	}
	return g.untidy.Load() || g.budget.resident.Load() > g.irreducible.Load() && g.budget.excess() > 0
}

func (g *Graph) relieve(ctx context.Context) error {
	if g.budget.excess() <= 0 {
		return nil
	}
	entries := 0
	for _, a := range g.arrangements {
		entries += a.Entries()
	}
	if 2*g.Dirty() < entries && g.evict(g.oldestUnsealed().pin.Version, 2) {
		return nil
	}
	f := g.beginFlush(g.stepped, mostSealedForRoom)
	err := f.write(ctx.Err, g.options.Workers)
	if f.end(); err != nil {
		return err
	}
	// Those that could not be sealed would keep all that has changed since them in memory.
	for oldest := g.oldestUnsealed(); !oldest.sealed; oldest = g.oldestUnsealed() {
		oldest.pin.Expired.Store(true)
	}
	for a := range g.undoing {
		a.Reclaim(f.version)
		a.ShrinkUndo()
	}
	if !g.evict(f.version, arrangement.MaxHeat) {
		g.irreducible.Store(g.budget.resident.Load())
	}
	return nil
}

// evict moves a hand round the slabs of all arrangements until there is room to spare,
// and reports whether it got there within so many laps.
func (g *Graph) evict(horizon uint64, laps int) bool {
	spare := g.budget.limit / 100
	for visits := laps * len(g.arrangements); visits > 0; visits-- {
		a := g.arrangements[g.hand.arrangement%len(g.arrangements)]
		for ; g.hand.slab < a.Slabs(); g.hand.slab++ {
			if g.budget.excess() <= -spare {
				g.irreducible.Store(0)
				return true
			}
			a.Evict(g.hand.slab, horizon, false)
		}
		g.hand.arrangement, g.hand.slab = g.hand.arrangement+1, 0
	}
	return g.budget.excess() <= 0
}
