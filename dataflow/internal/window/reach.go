package window

import (
	"sort"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// reach returns the ranks near a row that decide what it makes of a frame. Of an
// unbounded side that is only as much as fixes where the other side lies. Both
// ends of the result ascend with the rank.
func (p *partition) reach(f *frame, rank int64) span {
	bounds, own := p.bounds(f, rank), span{rank, rank + 1}
	if f.unbounded() && f.Exclude >= plan.ExcludeGroup {
		own = p.peers(rank)
	}
	switch {
	case f.Start.Unbounded && f.End.Unbounded:
		return own
	case f.Start.Unbounded:
		bounds.first = bounds.end - f.depth
	case f.End.Unbounded:
		bounds.end = bounds.first + f.depth
	case f.Unit == plan.Range:
		return bounds
	}
	return span{min(bounds.first, own.first), max(bounds.end, own.end)}
}

// reaching returns the ranks whose reach meets the edited ones.
func (p *partition) reaching(f *frame, edited span) span {
	size := p.rows.Len()
	return span{
		searchNear(edited.first, size, func(rank int64) bool { return p.reach(f, rank).end > edited.first }),
		searchNear(edited.end, size, func(rank int64) bool { return p.reach(f, rank).first >= edited.end }),
	}
}

// searchNear returns the first rank for which a monotone test holds, or size. It
// costs the logarithm of the distance from start.
func searchNear(start, size int64, holds func(int64) bool) int64 {
	low, high := start-1, start
	for step := int64(1); high < size && !holds(high); step *= 2 {
		low, high = high, min(high+step, size)
	}
	for step := int64(1); low >= 0 && holds(low); step *= 2 {
		low, high = max(low-step, -1), low
	}
	return low + 1 + int64(sort.Search(int(high-low-1), func(i int) bool { return holds(low + 1 + int64(i)) }))
}
