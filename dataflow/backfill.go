package dataflow

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Backfill fills views and indexes while the graph goes on. It works from a snapshot,
// while taps gather the changes of the nodes that it reads. It then catches up, from
// one snapshot to the next, until so little is left that the graph can wait for it.
//
// Work, Flush and Progress may be called from any goroutine. The other methods belong to the
// graph's, and come first in an epoch.
type Backfill struct {
	graph    *Graph
	builders []*builder
	nodes    []*node
	// former is the graph's topology as it was, and topology that with the new objects.
	former, topology *topology
	state            *privateState
	taps             []*backfillTap
	// at is what the nodes have absorbed, or nil before the fill, and next what they are to absorb.
	at, next *Snapshot
	// steps is the run that catches up, and transitions has its way to each tapped arrangement.
	steps       *run
	transitions map[*arrangement.Arrangement]*arrangement.Transition
	progress    atomic.Uint64
	// continuing and successions are for views that it replaces: see succession.go.
	continuing  []plan.ID
	successions map[plan.ID]*succession
}

// backfillTap has the changes of a node that the backfill reads, between at and next.
type backfillTap struct {
	*watch
	changes changeBuffer
}

// ErrRedefined says that what a backfill reads has been dropped or replaced.
var ErrRedefined = errors.New("a relation under the backfill has been redefined")

// NewBackfill returns one that the caller closes. Advance and Work then take turns, until Adopt. Each definition
// comes after those that it reads. One whose id is in use is for Replace, which needs all that rests on it too.
func (g *Graph) NewBackfill(defs ...Definition) *Backfill {
	f := &Backfill{graph: g, former: g.topology, transitions: map[*arrangement.Arrangement]*arrangement.Transition{}, successions: map[plan.ID]*succession{}}
	draft := definitions{topology: g.topology}
	for _, def := range defs {
		draft.withdraw([]plan.ID{def.ID})
	}
	for _, def := range defs {
		b := g.newBuilder()
		b.topology = draft.topology
		b.define(def)
		draft.offer(b)
		f.builders, f.nodes = append(f.builders, b), append(f.nodes, b.added...)
	}
	f.topology, f.state = draft.topology, newPrivateState(g.budget, f.nodes)
	g.noteActivity(time.Time{})
	var tapped, joined []*node
	for _, n := range f.nodes {
		if tapped = append(tapped, n.inputs...); n.kind != scanKind {
			tapped, joined = append(tapped, n.reads...), append(joined, n.reads...)
		}
	}
	for _, n := range slices.Compact(inOrder(slices.Values(tapped))) {
		if slices.Contains(f.nodes, n) {
			continue
		}
		w := g.newWatch(defs[0].ID, n)
		if w.backfills = true; slices.Contains(joined, n) {
			w.layout, f.transitions[n.state[0]] = n.layout, &arrangement.Transition{}
		}
		f.taps = append(f.taps, &backfillTap{watch: w})
	}
	return f
}

// Advance gives the next Work the latest epoch to reach.
func (f *Backfill) Advance() {
	f.next = f.graph.Snapshot()
	for _, t := range f.taps {
		if t.changes.take(&t.held); f.at == nil {
			t.changes.release()
		}
	}
	f.advanceSuccessions()
}

// Work fills the nodes or, after the first time, catches up.
func (f *Backfill) Work(ctx context.Context) (err error) {
	if f.at == nil {
		err = f.fill(ctx)
	} else {
		err = f.catchUp(ctx)
		f.at.Release()
	}
	if err == nil {
		err = f.differ(ctx)
	}
	f.at, f.next = f.next, nil
	return err
}

// fill gives each object a run of its own. In a shared one, a scan of a view would be sent the view's rows as well as read them.
func (f *Backfill) fill(ctx context.Context) error {
	for i, b := range f.builders {
		r := f.state.newRun(f.graph.options.Workers, f.next.open)
		r.yields, r.progress = f.graph.isBusy, func(done float64) {
			f.progress.Store(math.Float64bits((float64(i) + done) / float64(len(f.builders))))
		}
		if err := r.fill(ctx, b.added); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes what Work has made, so that the checkpoint which adds the object has little left to.
func (f *Backfill) Flush(ctx context.Context) error {
	const worthwhile = 1 << 12
	dirty := 0
	for _, a := range f.state.arrangements {
		dirty += a.Dirty()
	}
	if dirty < worthwhile {
		return nil
	}
	return f.state.flush(ctx)
}

// Progress returns how much of the fill is done, from 0 to 1.
func (f *Backfill) Progress() float64 { return math.Float64frombits(f.progress.Load()) }

// isBusy reports whether epochs are being committed, for which a backfill leaves cores free.
func (g *Graph) isBusy() bool {
	const lately = 250 * time.Millisecond
	return time.Since(g.noteActivity(time.Now())) < lately
}

// noteActivity takes a version that it has not seen to be of the given time, and returns that of the latest.
func (g *Graph) noteActivity(at time.Time) time.Time {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if latest := g.published[len(g.published)-1]; latest.pin.Version != g.activity.version {
		g.activity.version = latest.pin.Version
		if !at.IsZero() {
			g.activity.seen = at
		}
	}
	return g.activity.seen
}

func (f *Backfill) stepsRun() *run {
	if f.steps == nil {
		f.steps = f.state.newRun(f.graph.options.Workers, func(a *arrangement.Arrangement) *arrangement.Handle {
			h := arrangement.NewHandle(nil, nil, a, nil)
			h.Transition = f.transitions[a]
			return h
		})
		f.steps.yields = f.graph.isBusy
		for _, t := range f.taps {
			f.steps.addStandIn(t.source)
		}
		for _, n := range f.nodes {
			f.steps.add(n)
		}
	}
	return f.steps
}

func (f *Backfill) catchUp(ctx context.Context) error {
	if !slices.ContainsFunc(f.taps, func(t *backfillTap) bool { return t.changes.Len()+len(t.changes.overflow.Files) > 0 }) {
		return nil
	}
	f.stepsRun().ctx = ctx
	for _, t := range f.transitions {
		*t = arrangement.Transition{From: &f.at.pin, To: &f.next.pin}
	}
	for _, t := range f.taps {
		err := t.changes.seal(f.state.budget)
		if in := f.steps.instances[t.source]; err == nil && t.layout != nil {
			err = f.moveArrangement(in, &t.changes)
		} else if err == nil {
			err = f.passRows(in, &t.changes)
		}
		if t.changes.release(); err != nil {
			return err
		}
	}
	return nil
}

// passRows steps a node's changes, retractions first so that a unique key never has two rows.
func (f *Backfill) passRows(from *instance, changes *changeBuffer) error {
	const batchesInStep = 32
	var batches []*batch.Batch
	step := func() error {
		defer func() { batches = nil }()
		return f.step(func() error { return f.steps.feed(from, batches) })
	}
	err := eachBatch(changes, from.types, func(b *batch.Batch) error {
		if batches = append(batches, b); len(batches) < batchesInStep && int64(len(batches)*b.Bytes()) < f.steps.bufferLimit/4 {
			return nil
		}
		return step()
	})
	if err != nil {
		return err
	}
	return step()
}

// moveArrangement steps the changes of an arrangement that joins read, while its transition moves across the keys.
func (f *Backfill) moveArrangement(from *instance, changes *changeBuffer) error {
	r, t := f.steps, f.transitions[from.state[0]]
	h := r.open(from.node, from.state[0])
	defer func() { t.Done = math.MaxUint64 }()
	var entries []arrangement.Entry
	return changes.eachChunk(nil, func(chunk *arrangement.Changes) error {
		if chunk.Sort(); chunk.Len() == 0 {
			return nil
		}
		t.Moving = uint64(chunk.Key(len(chunk.Runs)-1).Hash) + 1
		return f.step(func() error {
			for number, run := range chunk.Runs {
				key := chunk.Key(number)
				for i := run.First; i < run.End; i++ {
					row, diff := chunk.At(int(i))
					from.sites[key.Worker(r.workers)].received().Add(key, row, diff)
				}
			}
			from.flushCount++
			r.active = append(r.active, from)
			return r.phase(from, false, func(s *site) error { return s.standIn(h, &entries) })
		})
	})
}

// standIn passes on what it has received as an arrange node would, whose arrangement h reads.
func (s *site) standIn(h *arrangement.Handle, entries *[]arrangement.Entry) error {
	changes := s.received()
	changes.Sort()
	for _, when := range bothStates {
		err := eachRun(changes, h, when, entries, func(run *arrangement.Run, e *arrangement.Entry) error {
			if run.IsEmpty = len(e.Value) == 0; when == arrangement.Before {
				run.WasEmpty = run.IsEmpty
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	out := newPackedOutput(s)
	return out.passOn(changes)
}

// step takes one, and then those that its backlogs need.
func (f *Backfill) step(feed func() error) error {
	r := f.steps
	step := func(feed func() error) error {
		err := feed()
		if err == nil {
			err = r.settle()
		}
		if r.endStep(); err != nil {
			return err
		}
		return f.state.endStep(r.ctx)
	}
	if err := step(feed); err != nil {
		r.dropBacklogs(0)
		return err
	}
	for _, t := range f.transitions {
		t.Done = max(t.Done, t.Moving)
	}
	return r.drainBacklogs(step)
}

// Adopt catches up with the latest epoch, and adds the objects to the open one, in which nothing has been stepped.
func (f *Backfill) Adopt(ctx context.Context) error {
	g := f.graph
	for _, b := range f.builders {
		for id, r := range b.read {
			if r == f.former.relations[id] && g.topology.relations[id] != r {
				return ErrRedefined
			}
		}
	}
	if f.Advance(); f.steps != nil {
		f.steps.yields = nil
	}
	if err := f.Work(ctx); err != nil {
		return err
	}
	g.adopt(f.state)
	for _, b := range f.builders {
		g.attach(b)
		g.offer(b)
	}
	return nil
}

// Close takes the taps away, and drops the state unless it has been adopted.
func (f *Backfill) Close() {
	g := f.graph
	g.topology = g.topology.clone()
	taps := f.taps
	for _, s := range f.successions {
		if taps = append(taps, s.old); s.difference != nil {
			s.difference.release()
		}
	}
	for _, t := range taps {
		t.changes.release()
		g.removeWatch(t.watch)
		g.release(t.source)
	}
	for _, s := range []*Snapshot{f.at, f.next} {
		if s != nil {
			s.Release()
		}
	}
	f.state.release()
}
