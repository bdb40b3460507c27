package dataflow

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// memoryBudget shares Options.Memory among a graph's state, its fills and its queries.
type memoryBudget struct {
	limit int64
	disk  arrangement.Disk
	// resident is what the live arrangements hold, and transient what fills, queries and sorts do.
	resident, transient atomic.Int64
	// reserved is what is held outside the graph.
	reserved atomic.Int64
	// stepBytes bounds the changes that the operators of one step buffer, and fillBytes those
	// of a fill or a query. Sorting them takes up to three times as much.
	stepBytes, fillBytes int64
}

func newMemoryBudget(options Options) *memoryBudget {
	const unlimited, mostFillBuffer = math.MaxInt64 / 4, 256 << 20
	b := &memoryBudget{limit: cmp.Or(options.Memory, unlimited), stepBytes: cmp.Or(options.Buffers, unlimited)}
	if b.fillBytes = b.stepBytes; options.Buffers != 0 {
		b.fillBytes = min(b.fillBytes, mostFillBuffer)
	}
	b.disk.Store, b.disk.CacheLimit, b.disk.WarmLimit = options.Store, int(max(b.limit/10, b.fillBytes/4)), int(b.stepBytes/2)
	return b
}

// excess is how much the live arrangements must give up. They yield a quarter of the budget at most
// to fills and queries, and half of it in all.
func (b *memoryBudget) excess() int64 {
	return b.resident.Load() + min(min(b.transient.Load(), b.limit/4)+b.reserved.Load(), b.limit/2) + b.disk.CacheBytes() - b.limit
}

// crowdsOut reports whether a fill or a query that holds so many bytes must move them to disk.
// One that has had to before will not end up in memory anyway, and gains nothing by filling it.
func (b *memoryBudget) crowdsOut(held int64, hasSpilled bool) bool {
	transient := b.transient.Load()
	if held <= b.limit/64 || transient <= b.limit/8 {
		return false
	}
	return hasSpilled || b.resident.Load()+transient+b.disk.CacheBytes() > b.limit-b.limit/8
}

// Reserve changes how many bytes are held outside the graph, which its state makes room for. It is safe for concurrent use.
func (g *Graph) Reserve(delta int64) { g.budget.reserved.Add(delta) }

// charge is the part of a budget's transient bytes that one user holds.
type charge struct {
	budget *memoryBudget
	bytes  int64
}

func (c *charge) set(bytes int64) {
	if bytes != c.bytes {
		c.budget.transient.Add(bytes - c.bytes)
		c.bytes = bytes
	}
}
