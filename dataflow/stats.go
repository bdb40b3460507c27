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
	Touched     int64
	MemoryBytes int64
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
			stats.RowsOut += s.rowsOut
			for _, h := range s.handles {
				stats.Touched += h.Touched
			}
		}
		for _, a := range n.state {
			stats.MemoryBytes += int64(a.Bytes())
		}
		all = append(all, stats)
	}
	slices.SortFunc(all, func(a, b OperatorStats) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
