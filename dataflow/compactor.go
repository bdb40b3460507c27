package dataflow

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// compactor merges the runs of live arrangements, on goroutines that last while there is work.
type compactor struct {
	graph *Graph
	ctx   context.Context
	stop  context.CancelFunc
	done  sync.WaitGroup

	mutex sync.Mutex
	// again says that there may be work which no running goroutine has looked for.
	again   bool
	running int
	// resting has the arrangements whose last merge failed, and when to try again.
	resting map[*arrangement.Arrangement]time.Time
	merges  int64
	// merging counts the merges under way. A goroutine that only looks for one is not among them.
	merging atomic.Int32
}

// compactions is how many run at once, so that small merges need not wait for a long one.
const compactions = 2

func (c *compactor) wake() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.again = true; c.running < compactions && c.ctx.Err() == nil {
		c.running++
		c.done.Go(c.work)
	}
}

func (c *compactor) work() {
	for c.goesOn() {
		g := c.graph
		g.mutex.Lock()
		all := slices.Clone(g.arrangements)
		g.mutex.Unlock()
		for _, a := range all {
			if merge := c.plan(a); merge != nil {
				c.merging.Add(1)
				c.finish(a, g.turns.take(c.ctx, merge.Run))
				c.merging.Add(-1)
			}
		}
	}
}

func (c *compactor) goesOn() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if !c.again || c.ctx.Err() != nil {
		c.running--
		return false
	}
	c.again = false
	return true
}

func (c *compactor) plan(a *arrangement.Arrangement) *arrangement.Compaction {
	c.mutex.Lock()
	rests := time.Now().Before(c.resting[a])
	c.mutex.Unlock()
	if rests || a.Runs() < 2 {
		return nil
	}
	g := c.graph
	// No epoch is published meanwhile, so every later pin comes after all the runs.
	g.mutex.Lock()
	defer g.mutex.Unlock()
	var readers []uint64
	for i, p := range g.published {
		if p.readers > 0 || i == len(g.published)-1 {
			readers = append(readers, p.pin.Version)
		}
	}
	return a.PlanCompaction(readers)
}

func (c *compactor) finish(a *arrangement.Arrangement, err error) {
	const rest = 30 * time.Second
	if err != nil && c.ctx.Err() == nil && c.graph.options.Report != nil {
		c.graph.options.Report(err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if err != nil {
		c.resting[a] = time.Now().Add(rest)
		return
	}
	delete(c.resting, a)
	c.again, c.merges = true, c.merges+1
}

// Merges counts those that have finished. The files that one replaces stay until the next checkpoint.
func (g *Graph) Merges() (finished int64, underWay bool) {
	c := &g.compactor
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.merges, c.merging.Load() > 0
}
