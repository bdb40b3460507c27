package dataflow

import (
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// OperatorStats describes one live operator. Counts leave out its fill.
type OperatorStats struct {
	// Owner is the relation or index that the operator was built for.
	Owner plan.ID
	ID    uint64
	Kind  string
	// RowsOut counts the changes that it has emitted.
	RowsOut int64
	// Touched counts the entries and pages that it has read and written.
	Touched                int64
	MemoryBytes, DiskBytes int64
}

// Operators describes every live operator of a relation or an index, upstream ones first.
func (g *Graph) Operators() []OperatorStats {
	all := make([]OperatorStats, 0, len(g.live.instances))
	for n, in := range g.live.instances {
		if n.owner == plan.ClockID {
			continue
		}
		stats := OperatorStats{Owner: n.owner, ID: n.order, Kind: n.kind}
		for _, s := range in.sites {
			stats.RowsOut += s.rowsOut.Load()
			for _, h := range s.handles {
				stats.Touched += h.Touched
			}
		}
		for _, a := range n.state {
			stats.MemoryBytes += int64(a.UsedBytes())
			stats.DiskBytes += a.DiskBytes()
		}
		all = append(all, stats)
	}
	slices.SortFunc(all, func(a, b OperatorStats) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// Size is the bytes that some state takes now.
type Size struct{ Memory, Disk int64 }

func sizeOf(nodes []*node) (size Size) {
	for _, n := range nodes {
		size.Memory += n.memoryBytes()
		for _, a := range n.state {
			size.Disk += a.DiskBytes()
		}
	}
	return size
}

func (n *node) memoryBytes() (bytes int64) {
	for _, a := range n.state {
		bytes += int64(a.MemoryBytes())
	}
	return bytes
}

// Size returns that of the arrangements which were built for a relation.
func (s *Snapshot) Size(id plan.ID) Size { return sizeOf(s.topology.relations[id].nodes) }

// Size returns that of the state so far. It may be called from any goroutine.
func (f *Backfill) Size() Size { return sizeOf(f.nodes) }
