package dataflow

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
)

// MaxWorkers is the most workers that a graph can use: one for each shard.
const MaxWorkers = arrangement.Shards

// defaultUndoLimit is the UndoLimit that zero stands for.
const defaultUndoLimit = 1 << 30

// Options configure a graph.
type Options struct {
	// Workers is between 1 and MaxWorkers.
	Workers int
	// Store has the files of checkpoints, and takes what outgrows memory. It may be nil if there are none.
	Store store.Store
	// Memory is the bytes that state, fills and queries may take together, or zero for any.
	Memory int64
	// Buffers is the bytes of changes that the operators of a step, a fill or a query hold before they use files, or zero for any.
	Buffers int64
	// Report, which may be nil, is told of what fails in the background.
	Report func(error)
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
	budget  *memoryBudget
	objects map[plan.ID]*object
	// lastObject and lastArrangement number those.
	lastObject      uint64
	lastArrangement atomic.Uint64
	// undoing is the set of arrangements that hold undo.
	undoing map[*arrangement.Arrangement]bool
	watches watches
	retired []retired
	// publications counts the calls of Publish.
	publications uint64

	// stepped says that the open epoch has changed state. Counted, failed and flushedOpenEpoch are what Rollback takes back besides undo.
	stepped          bool
	counted          []rowCount
	failed           []*health
	flushedOpenEpoch bool

	waitingChanged bool

	// flushing is held from the beginning of a flush to its end, and passed is the version of the latest.
	flushing sync.Mutex
	passed   uint64
	// untidy says that a flush or a reader has ended since the last Relieve.
	untidy atomic.Bool
	// relievedAt is when that began, and tidying counts the arrangements that have been tidied, round and round.
	relievedAt time.Time
	tidying    int
	// hand is where eviction goes on, and irreducible what it last had to leave over the budget.
	hand        struct{ arrangement, slab int }
	irreducible atomic.Int64
	compactor   compactor
	turns       turns

	mutex sync.Mutex
	// published has the epochs that are pinned, oldest first, then the latest.
	published []*published
	// arrangements has the live ones. The graph's goroutine reads it without the mutex.
	arrangements []*arrangement.Arrangement
	// listed has the instances of the objects' nodes, for other goroutines to find their counters.
	listed map[*node]*instance
	// activity is when a backfill first saw the latest version.
	activity struct {
		version uint64
		seen    time.Time
	}
}

// New returns an empty graph, at epoch zero.
func New(options Options) *Graph {
	if options.UndoLimit == 0 {
		options.UndoLimit = defaultUndoLimit
	}
	g := &Graph{
		options: options, turns: newTurns(), budget: newMemoryBudget(options), objects: map[plan.ID]*object{}, undoing: map[*arrangement.Arrangement]bool{},
		watches: watches{byID: map[plan.ID]*watch{}},
	}
	g.definitions = definitions{host: g, topology: &topology{
		relations: map[plan.ID]*relation{}, indexes: map[plan.ID]*node{},
		shared: map[plan.ID][]sharedArrangement{}, constraints: map[plan.ID][]*node{}, budget: g.budget,
	}}
	// Lower ids are those of queries' arrangements, and version zero is that of no record.
	g.lastArrangement.Store(1 << 20)
	g.clock = arrangement.Clock{Step: 1, Published: 1}
	g.compactor.graph, g.compactor.resting = g, map[*arrangement.Arrangement]time.Time{}
	g.compactor.ctx, g.compactor.stop = context.WithCancel(context.Background())
	g.live = newRun(options.Workers, func(_ *node, a *arrangement.Arrangement) *arrangement.Handle {
		h := g.openLatest(a)
		h.Warms = true
		return h
	})
	g.live.counts, g.live.timing, g.listed = true, newTiming(options.Workers, false), map[*node]*instance{}
	g.live.budget, g.live.bufferLimit = g.budget, g.budget.stepBytes
	g.AddInput(plan.ClockID, ClockTypes, nil, false)
	g.Publish(0, nil)
	return g
}

// Close ends the work in the background, and lets go of the graph's files. Nothing may use it meanwhile.
func (g *Graph) Close() {
	c := &g.compactor
	c.mutex.Lock()
	c.stop()
	c.mutex.Unlock()
	c.done.Wait()
	g.releaseRetired(math.MaxUint64)
	for _, a := range g.arrangements {
		a.Release()
	}
	for _, w := range g.watches.byID {
		w.held.release()
	}
}

// Has reports whether there is a relation or an index with an id.
func (g *Graph) Has(id plan.ID) bool { return g.objects[id] != nil }

func (g *Graph) openLatest(a *arrangement.Arrangement) *arrangement.Handle {
	return arrangement.NewHandle(a, &g.clock, nil, nil)
}

// UnreadColumns reports, for each column of an input that is a Stream, whether no view reads it.
func (g *Graph) UnreadColumns(id plan.ID) []bool {
	input := g.live.instances[g.topology.relations[id].changes]
	unread := slices.Repeat([]bool{true}, len(input.types))
	for _, output := range input.consumers() {
		if output.to.kind != scanKind {
			clear(unread)
		}
		for _, column := range output.to.scanned {
			unread[column] = false
		}
	}
	return unread
}

// Query runs a query on the open epoch, with all its steps so far.
func (g *Graph) Query(ctx context.Context, q Query, emit func(*batch.Batch) error) error {
	if p := q.Cache.take(q, g.topology); p != nil {
		return p.runOn(ctx, &arrangement.Pin{Version: g.clock.Step}, q, emit)
	}
	return q.run(ctx, q.build(g.topology, emit), g.openLatest)
}
