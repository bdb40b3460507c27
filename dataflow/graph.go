package dataflow

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// MaxWorkers is the most workers that a graph can use: one for each shard.
const MaxWorkers = arrangement.Shards

// DefaultUndoLimit is the UndoLimit that zero stands for.
const DefaultUndoLimit = 1 << 30

// Options configure a graph.
type Options struct {
	// Workers is between 1 and MaxWorkers.
	Workers int
	// Store takes what Evict moves out of memory. It may be nil.
	Store Store
	// UndoLimit is the bytes of undo past which the oldest snapshot expires.
	UndoLimit int
}

// Graph is the live operators and their state. Snapshot may be called from any
// goroutine; every other method belongs to one.
//
// An epoch is any number of steps, additions and drops, ended by Publish.
type Graph struct {
	definitions
	options Options
	clock   arrangement.Clock
	live    *run
	// owned has the nodes that each relation and index was built with. A node
	// whose owner has been dropped lives while another uses it.
	owned map[plan.ID][]*node
	// numbered counts the arrangements that each owner has had, so that none gets the id of another.
	numbered map[plan.ID]uint64
	// undoing is the set of arrangements that hold undo.
	undoing map[*arrangement.Arrangement]bool
	watches watches

	mutex sync.Mutex
	// published has the epochs that are pinned, oldest first, then the latest.
	published []*published
}

// New returns an empty graph, at epoch zero.
func New(options Options) *Graph {
	if options.UndoLimit == 0 {
		options.UndoLimit = DefaultUndoLimit
	}
	g := &Graph{
		options: options,
		owned:   map[plan.ID][]*node{}, numbered: map[plan.ID]uint64{}, undoing: map[*arrangement.Arrangement]bool{},
		watches: watches{byID: map[plan.ID]*watch{}},
	}
	g.definitions = definitions{host: g, topology: &topology{
		relations: map[plan.ID]*relation{}, indexes: map[plan.ID]*node{},
		shared: map[plan.ID][]sharedArrangement{}, constraints: map[plan.ID][]*node{},
	}}
	// Version zero stands for values read from the store.
	g.clock = arrangement.Clock{Step: 1, Published: 1}
	g.live = newRun(options.Workers, func(n *node, a *arrangement.Arrangement) *arrangement.Handle {
		h := g.openForFill(n, a)
		h.Warms = true
		return h
	})
	g.AddInput(plan.ClockID, ClockTypes, nil, false)
	g.Publish(0, nil)
	return g
}

func (g *Graph) openForFill(_ *node, a *arrangement.Arrangement) *arrangement.Handle {
	return g.openLatest(a)
}

func (g *Graph) openLatest(a *arrangement.Arrangement) *arrangement.Handle {
	return arrangement.NewHandle(a, &g.clock, nil, nil)
}

// UnreadColumns reports, for each column of an input that AddStream added, whether no view reads it.
func (g *Graph) UnreadColumns(id plan.ID) []bool {
	input := g.live.instances[g.topology.relations[id].changes]
	unread := slices.Repeat([]bool{true}, len(input.types))
	for _, output := range input.outputs {
		if output.to.kind != "scan" {
			clear(unread)
		}
		for _, column := range output.to.scanned {
			unread[column] = false
		}
	}
	return unread
}

// Change is batches of changes to one input.
type Change struct {
	Input   plan.ID
	Batches []*batch.Batch
}

// Step applies changes, all at once, to their inputs and to everything
// downstream. After an error the graph is as it was before the step.
func (g *Graph) Step(ctx context.Context, changes ...Change) error {
	g.clock.Step++
	defer g.live.endStep()
	if err := g.live.step(ctx, g.topology, changes); err != nil {
		for _, in := range g.live.active {
			for _, a := range in.state {
				a.UndoStep(&g.clock)
				g.undoing[a] = true
			}
		}
		return err
	}
	for _, in := range g.live.active {
		g.endStep(in.node)
		g.watches.record(in)
	}
	return nil
}

// step feeds those inputs that the run has, and settles.
func (r *run) step(ctx context.Context, t *topology, changes []Change) error {
	r.ctx = ctx
	for _, change := range changes {
		if input := r.instances[t.relations[change.Input].changes]; input != nil {
			if err := r.feed(input, change.Batches); err != nil {
				return err
			}
		}
	}
	return r.settle()
}

func (g *Graph) endStep(n *node) {
	for _, a := range n.state {
		a.EndStep(&g.clock)
		g.undoing[a] = true
	}
}

// Rollback takes back every step of an open epoch in which nothing was added or dropped.
func (g *Graph) Rollback() {
	for a := range g.undoing {
		a.UndoEpoch(&g.clock)
	}
	g.watches.rollback()
}

// Query runs a query on the open epoch, with all its steps so far.
func (g *Graph) Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error {
	if p := q.Cache.take(q, g.topology); p != nil {
		return p.runOn(ctx, &arrangement.Pin{Version: g.clock.Step}, q, emit)
	}
	return q.run(ctx, q.build(g.topology, emit), g.openLatest)
}

// Evict moves to the store every entry that no pinned epoch sees an older
// version of. It is called between epochs.
func (g *Graph) Evict() error {
	horizon := g.reclaim()
	for n := range g.live.instances {
		for _, a := range n.state {
			if err := a.Evict(horizon); err != nil {
				return err
			}
		}
	}
	return nil
}
