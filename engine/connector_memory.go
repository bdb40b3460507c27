package engine

import (
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// guardConnectors stops a connector that keeps the process past its memory limit. It runs until the engine stops.
func (e *Engine) guardConnectors() {
	defer e.users.Done()
	// Without an account to show who is at fault, statements have so many checks to give way.
	const patience = 10
	limit, ticker := e.options.Testing.MemoryLimit, time.NewTicker(2*memoryCheckInterval)
	defer ticker.Stop()
	for over := 0; ; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		if over++; heapBytes() <= limit {
			over = 0
		} else if hoarder := e.hoarder(); hoarder != nil && collected() > limit {
			hoarder.stopForMemory()
			over = 0
		} else if over >= patience {
			if busiest := e.greatestConnector(1, func(c *connector) int64 { return c.inHand.Load() }); busiest != nil && collected() > limit+limit/4 {
				busiest.stopForMemory()
			}
			over = 0
		}
	}
}

// hoarder returns the connector that holds most, if that is well over the share of them all, or nil.
func (e *Engine) hoarder() *connector {
	return e.greatestConnector(int64(e.options.Testing.MemoryLimit/6), func(c *connector) int64 { return c.memory.Held() })
}

// greatestConnector is nil if none has the least measure.
func (e *Engine) greatestConnector(least int64, measure func(*connector) int64) (greatest *connector) {
	consider := func(c *connector) {
		if amount := measure(c); amount >= least {
			greatest, least = c, amount
		}
	}
	for _, s := range e.allSources() {
		consider(&s.connector)
	}
	for _, s := range e.allSinks() {
		consider(&s.connector)
	}
	return greatest
}

// stopForMemory makes the connector fail, and does not wait.
func (c *connector) stopForMemory() {
	err := sqlerr.New(sqlerr.OutOfMemory, "out of memory (53200): the server passed its budget while this %s ran", c.object.Kind).
		WithHint("Raise --memory, or give it less at once.")
	c.update(func() {
		if c.running {
			c.overran = err
			c.memory.Fail(err)
			c.cancel()
		}
	})
}

// releaseMemory follows each run of a source, and each attempt of a sink.
func (c *connector) releaseMemory() {
	c.memory.Clear()
	c.noteCommitted()
}

// noteTaken has the state make room for the buffers that some rows pass through, which no account has.
func (c *connector) noteTaken(b *batch.Batch) {
	bytes := int64(b.Bytes())
	after := c.inHand.Add(bytes)
	c.engine.graph.Reserve(c.roomFor(after) - c.roomFor(after-bytes))
}

func (c *connector) noteCommitted() { c.engine.graph.Reserve(-c.roomFor(c.inHand.Swap(0))) }

func (c *connector) roomFor(bytes int64) int64 {
	const copies = 16
	return min(copies*bytes, c.engine.shares.heap/4, 256<<20)
}
