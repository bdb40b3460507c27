package dataflow

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// flush writes the dirty entries of every live arrangement. It does so as of each pinned
// epoch in turn, which seals that epoch: its readers then need only the runs, so they
// hold back neither undo nor eviction.
type flush struct {
	graph *Graph
	dirty []*arrangement.Arrangement
	// pins ascend, and end with the epoch that was the latest. The flush holds each.
	pins []*published
	// version is that of the last pass, which is later than the pins' if it takes in the open epoch.
	version uint64
}

// Each sealed epoch may cost a run in every arrangement, so a flush seals few, unless the others would have to expire.
const mostSealedBeside, mostSealedForRoom = 8, 64

// beginFlush waits for the flush before it, and seals at most so many older epochs. The caller ends it.
func (g *Graph) beginFlush(open bool, mostSealed int) *flush {
	if g.stepped && !open {
		panic("a flush of the published epoch was begun in an open one")
	}
	g.flushing.Lock()
	f := &flush{graph: g, version: g.clock.Published}
	if open {
		f.version, g.flushedOpenEpoch = g.clock.Step, true
	}
	g.mutex.Lock()
	for i, p := range g.published {
		// Where a flush has passed an epoch by, no run can be put before the one that it wrote.
		sealable := p.readers > 0 && !p.sealed && p.pin.Version >= g.passed && !p.pin.Expired.Load()
		if sealable && len(f.pins) < mostSealed || i == len(g.published)-1 {
			p.readers++
			p.flushes++
			f.pins = append(f.pins, p)
		}
	}
	g.mutex.Unlock()
	for _, a := range g.arrangements {
		if a.Freeze(f.version) {
			f.dirty = append(f.dirty, a)
		}
	}
	return f
}

// write may be called from any goroutine, unless the flush takes in the open epoch.
func (f *flush) write(ctx context.Context, workers int) error {
	g := f.graph
	for i, p := range f.pins {
		g.mutex.Lock()
		wanted := !p.sealed && (p.readers > 1 || i == len(f.pins)-1)
		g.mutex.Unlock()
		if !wanted {
			continue
		}
		if err := f.pass(ctx, p.pin.Version, workers); err != nil {
			return err
		}
		g.mutex.Lock()
		for _, same := range g.published {
			same.sealed = same.sealed || same.pin.Version == p.pin.Version
		}
		g.mutex.Unlock()
	}
	return f.pass(ctx, f.version, workers)
}

func (f *flush) pass(ctx context.Context, version uint64, workers int) error {
	// Not before: a flush that fails or is cancelled leaves the later epochs for the next to seal.
	f.graph.mutex.Lock()
	f.graph.passed = max(f.graph.passed, version)
	f.graph.mutex.Unlock()
	var group errgroup.Group
	var next atomic.Int64
	for range min(workers, len(f.dirty)) {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; int(i) < len(f.dirty) && err == nil; i = next.Add(1) - 1 {
				err = f.dirty[i].Flush(ctx, version)
			}
			return err
		})
	}
	return group.Wait()
}

func (f *flush) end() {
	g := f.graph
	g.mutex.Lock()
	for _, p := range f.pins {
		p.readers--
		p.flushes--
	}
	g.mutex.Unlock()
	g.untidy.Store(true)
	g.flushing.Unlock()
	g.compactor.wake()
}

// Dirty returns about how many entries the next checkpoint will write.
func (g *Graph) Dirty() (entries int) {
	for _, a := range g.arrangements {
		entries += a.Dirty()
	}
	return entries
}

// Relieve brings the memory of the graph's state within its budget. It is called between epochs.
func (g *Graph) Relieve(ctx context.Context) error {
	if g.untidy.Swap(false) {
		horizon := g.reclaim()
		for _, a := range g.arrangements {
			a.Tidy(horizon)
		}
	}
	return g.relieve(ctx)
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

// HasFlushed reports whether some of the open epoch has been written to runs.
func (g *Graph) HasFlushed() bool { return g.flushedOpenEpoch }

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
	err := f.write(ctx, g.options.Workers)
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

// FlushOpenEpoch writes all that a checkpoint of the open epoch would so far, while a failure can still be rolled back.
func (g *Graph) FlushOpenEpoch(ctx context.Context) error {
	f := g.beginFlush(true, mostSealedBeside)
	defer f.end()
	return f.write(ctx, g.options.Workers)
}
