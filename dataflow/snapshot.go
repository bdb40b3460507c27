package dataflow

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// published is an epoch that readers can pin.
type published struct {
	pin        arrangement.Pin
	epoch      int64
	topology   *topology
	attachment any
	// number counts publications.
	number uint64
	// The rest is guarded by the graph's mutex. Some of the readers are flushes. Sealed
	// says that the runs have its whole state.
	readers, flushes int
	sealed           bool
}

// Publish ends the open epoch and makes it the one that new snapshots see. They
// carry the attachment, so that the owner can keep its catalog in step.
func (g *Graph) Publish(epoch int64, attachment any) {
	g.publications++
	g.publishCounts(epoch)
	g.stepped, g.counted, g.failed, g.flushedOpenEpoch = false, g.counted[:0], nil, false
	g.watches.rollback()
	g.live.work.restart()
	latest := &published{epoch: epoch, topology: g.topology, attachment: attachment, number: g.publications}
	latest.pin.Version, g.clock.Published = g.clock.Step, g.clock.Step
	g.mutex.Lock()
	g.published = append(g.published, latest)
	g.mutex.Unlock()
	g.reclaim()
}

// reclaim releases the undo that no snapshot needs, and expires the oldest
// snapshots while the rest is over the limit. It returns the oldest version
// that is still read from memory.
func (g *Graph) reclaim() uint64 {
	for {
		oldest := g.oldestUnsealed()
		undo := 0
		for a := range g.undoing {
			remaining := a.Reclaim(oldest.pin.Version)
			if undo += remaining; remaining == 0 {
				delete(g.undoing, a)
			}
		}
		if g.releaseRetired(g.published[0].number); undo <= g.options.UndoLimit || !g.expire(oldest) {
			return oldest.pin.Version
		}
	}
}

// oldestUnsealed forgets the epochs that nobody reads, and returns the first of the rest that needs undo, or else the latest.
func (g *Graph) oldestUnsealed() *published {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	latest, wasPassed := g.published[len(g.published)-1], false
	g.published = slices.DeleteFunc(g.published, func(p *published) bool {
		gone := p != latest && (p.readers == 0 || p.pin.Expired.Load())
		wasPassed = wasPassed || gone && p.pin.Version <= g.passed
		return gone
	})
	if wasPassed {
		// It may have kept runs apart.
		g.compactor.wake()
	}
	for _, p := range g.published {
		// A flush reads memory, also as of an epoch that an earlier one has sealed.
		if !p.sealed || p.flushes > 0 {
			return p
		}
	}
	return latest
}

// expire fails the readers of an epoch, unless it is the latest or a flush is about to seal it.
func (g *Graph) expire(p *published) bool {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if p.flushes > 0 || p == g.published[len(g.published)-1] {
		return false
	}
	p.pin.Expired.Store(true)
	return true
}

// Snapshot is the graph as of one epoch, for one goroutine at a time. It blocks
// no step. If too much changes while it is held, reads fail with SQLSTATE 72000.
type Snapshot struct {
	*published
	graph *Graph
}

// Snapshot pins the latest published epoch until Release.
func (g *Graph) Snapshot() *Snapshot {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	latest := g.published[len(g.published)-1]
	latest.readers++
	return &Snapshot{published: latest, graph: g}
}

// again pins the same epoch once more.
func (s *Snapshot) again() *Snapshot {
	s.graph.mutex.Lock()
	defer s.graph.mutex.Unlock()
	s.readers++
	return &Snapshot{published: s.published, graph: s.graph}
}

// Epoch returns the epoch that s sees.
func (s *Snapshot) Epoch() int64 { return s.epoch }

// Attachment returns what the epoch was published with.
func (s *Snapshot) Attachment() any { return s.attachment }

// Bytes returns the rough size that the rows of a relation or an index have now, or zero if s has no such thing.
func (s *Snapshot) Bytes(id plan.ID) (bytes int) {
	holder := s.topology.indexes[id]
	if r := s.topology.relations[id]; r != nil {
		holder = r.rows
	}
	if holder != nil && holder.search != nil {
		bytes = holder.search.rows.state[0].Bytes()
	}
	for i := 0; holder != nil && i < len(holder.state); i++ {
		bytes += holder.state[i].Bytes()
	}
	return bytes
}

// Release ends the use of s. Later calls do nothing.
func (s *Snapshot) Release() {
	if g := s.graph; g != nil {
		s.graph = nil
		g.mutex.Lock()
		s.readers--
		g.mutex.Unlock()
	}
}

// Query runs a query on the snapshot.
func (s *Snapshot) Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error {
	if p := q.Cache.take(q, s.topology); p != nil {
		return p.runOn(ctx, &s.pin, q, emit)
	}
	return q.run(ctx, q.build(s.topology, emit), s.open)
}

func (s *Snapshot) open(a *arrangement.Arrangement) *arrangement.Handle {
	return arrangement.NewHandle(nil, nil, a, &s.pin)
}
