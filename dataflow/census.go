package dataflow

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// census has how many rows a relation has. A view's are counted as they leave the top of its plan,
// go to a node's rowCount when the step succeeds, and are shown when the epoch is published.
type census struct {
	// stepRows and stepChanged are of the step, or the fill, that is under way.
	stepRows    atomic.Int64
	stepChanged atomic.Bool
	// asGroups says that no arrangement adds up the view's changes.
	asGroups bool
	// rows is as of the latest epoch, and changedAt the last one that changed a view.
	rows, changedAt atomic.Int64
}

// addCensus has the rows of a view counted.
func addCensus(top, holder *node) {
	holder.census = &census{asGroups: holder.view != nil}
	top.countsInto = holder.census
}

func (c *census) take(b *batch.Batch) {
	rows := int64(0)
	for _, diff := range b.Diffs {
		rows += diff
	}
	if rows != 0 {
		c.stepRows.Add(rows)
	}
	if c.asGroups && !c.stepChanged.Load() && !cancelsInPairs(b) {
		c.stepChanged.Store(true)
	}
}

// cancelsInPairs reports whether each group's new row is its old one, which comes just before it.
func cancelsInPairs(b *batch.Batch) bool {
	for row := 0; row < b.Len(); row += 2 {
		if row+1 == b.Len() || b.Diffs[row]+b.Diffs[row+1] != 0 || !sameRows(b.Columns, row, b.Columns, row+1) {
			return false
		}
	}
	return true
}

func (c *census) endStep() (rows int64, changed bool) {
	return c.stepRows.Swap(0), c.stepChanged.Swap(false)
}

// countStep takes what a step has done to the rows of a view.
func (g *Graph) countStep(holder *node) {
	if rows, changed := holder.census.endStep(); changed || rows != 0 {
		holder.rowCount, g.counted = holder.rowCount+rows, append(g.counted, rowCount{holder, rows})
	}
}

// enrol takes what a fill has counted. That is a view's first change, unless it has been restored with another.
func (g *Graph) enrol(holder *node) {
	if c := holder.census; c != nil && holder.health != nil && c.changedAt.Load() == 0 {
		c.stepChanged.Store(true)
		g.countStep(holder)
	}
}

func (g *Graph) publishCounts(epoch int64) {
	for _, c := range g.counted {
		if c.of.census.rows.Store(c.of.rowCount); c.of.health != nil {
			c.of.census.changedAt.Store(epoch)
		}
	}
}

// Census returns how many rows a view has as of the latest epoch, and the last epoch that changed them.
func (s *Snapshot) Census(view plan.ID) (rows, changedAt int64) {
	c := s.topology.relations[view].rows.census
	return c.rows.Load(), c.changedAt.Load()
}

// storedCensus is a view's. ChangedAt is left out if it is the checkpoint's own epoch.
type storedCensus struct {
	Rows      int64 `json:"rows"`
	ChangedAt int64 `json:"changed_at,omitempty"`
}

// storeCensus returns nil for anything but a view that has one. Changed has the nodes that the open epoch has counted.
func (g *Graph) storeCensus(id plan.ID, changed map[*node]bool) *storedCensus {
	r := g.topology.relations[id]
	if r == nil || r.rows.health == nil || r.rows.census == nil {
		return nil
	}
	if changed[r.rows] {
		return &storedCensus{Rows: r.rows.rowCount}
	}
	return &storedCensus{Rows: r.rows.rowCount, ChangedAt: r.rows.census.changedAt.Load()}
}

// restoreCensus comes before a relation is attached. It counts the rows of a view whose checkpoint lacks that.
func (g *Graph) restoreCensus(b *builder, condition storedCondition) error {
	holder := b.defined.rows
	switch {
	case holder.census == nil:
		return nil
	case holder.health == nil:
		holder.census.rows.Store(condition.Rows)
		return nil
	case condition.View != nil:
		holder.rowCount = condition.View.Rows
		holder.census.rows.Store(holder.rowCount)
		holder.census.changedAt.Store(condition.View.ChangedAt)
		return nil
	}
	reader := &builder{topology: &topology{relations: map[plan.ID]*relation{b.owner: b.defined}, budget: g.budget}, maintained: true}
	reader.addOutput(reader.scanAll(b.owner), func(rows *batch.Batch) error {
		holder.census.take(rows)
		return nil
	})
	return reader.fillPrivately(context.Background(), g.openLatest)
}

// rowCount is a change to the rows of an input or a view, in the open epoch.
type rowCount struct {
	of   *node
	rows int64
}

func (g *Graph) count(changes []Change) {
	for _, change := range changes {
		r, rows := g.topology.relations[change.Input], int64(0)
		if g.live.work.changes += int64(countChanges(change.Batches)); change.ByKey || !slices.Contains(r.rows.inputs, r.changes) {
			continue
		}
		for _, b := range change.Batches {
			for _, diff := range b.Diffs {
				rows += diff
			}
		}
		if rows != 0 {
			r.changes.rowCount, g.counted = r.changes.rowCount+rows, append(g.counted, rowCount{r.changes, rows})
		}
	}
}

// countRetracted follows a step, which has at most one change by key.
func (g *Graph) countRetracted(changes []Change) {
	if i := slices.IndexFunc(changes, func(c Change) bool { return c.ByKey }); i >= 0 {
		input, rows := g.topology.relations[changes[i].Input].changes, -g.Retracted()
		input.rowCount, g.counted = input.rowCount+rows, append(g.counted, rowCount{input, rows})
	}
}

func (g *Graph) uncount(keep int) {
	for _, c := range g.counted[keep:] {
		c.of.rowCount -= c.rows
	}
	clear(g.counted[keep:])
	g.counted = g.counted[:keep]
}
