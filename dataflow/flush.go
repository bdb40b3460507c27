package dataflow

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/sqlerr"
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
func (f *flush) write(pause arrangement.Pause, workers int) error {
	g := f.graph
	for i, p := range f.pins {
		g.mutex.Lock()
		wanted := !p.sealed && (p.readers > 1 || i == len(f.pins)-1)
		g.mutex.Unlock()
		if !wanted {
			continue
		}
		if err := f.pass(pause, p.pin.Version, workers); err != nil {
			return err
		}
		g.mutex.Lock()
		for _, same := range g.published {
			same.sealed = same.sealed || same.pin.Version == p.pin.Version
		}
		g.mutex.Unlock()
	}
	return f.pass(pause, f.version, workers)
}

func (f *flush) pass(pause arrangement.Pause, version uint64, workers int) error {
	// Not before: a flush that fails or is cancelled leaves the later epochs for the next to seal.
	f.graph.mutex.Lock()
	f.graph.passed = max(f.graph.passed, version)
	f.graph.mutex.Unlock()
	var group errgroup.Group
	var next atomic.Int64
	for range min(workers, len(f.dirty)) {
		group.Go(func() (err error) {
			for i := next.Add(1) - 1; int(i) < len(f.dirty) && err == nil; i = next.Add(1) - 1 {
				err = sqlerr.Guard(func() error { return f.dirty[i].Flush(pause, version) })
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

// DirtyBytes returns about how much the next checkpoint will write.
func (g *Graph) DirtyBytes() (bytes int64) {
	for _, a := range g.arrangements {
		if dirty := int64(a.Dirty()); dirty > 0 {
			bytes += dirty * int64(a.UsedBytes()) / int64(max(a.Entries(), 1))
		}
	}
	return bytes
}

// HasFlushed reports whether some of the open epoch has been written to runs.
func (g *Graph) HasFlushed() bool { return g.flushedOpenEpoch }

// FlushOpenEpoch writes all that a checkpoint of the open epoch would so far, while a failure can still be rolled back.
func (g *Graph) FlushOpenEpoch(ctx context.Context) error {
	f := g.beginFlush(true, mostSealedBeside)
	defer f.end()
	return f.write(ctx.Err, g.options.Workers)
}
