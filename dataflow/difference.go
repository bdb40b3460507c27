package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// difference is what the followers of a view need in order to follow its successor instead:
// the new rows less the old ones, as a watch holds changes. It has a part for each worker.
type difference struct {
	budget *memoryBudget
	parts  []changeBuffer
}

// heldDifference bounds the part of a difference that is sorted at once.
const heldDifference = 32 << 20

func newDifference(budget *memoryBudget, workers int) *difference {
	return &difference{budget: budget, parts: make([]changeBuffer, workers)}
}

func (d *difference) add(worker int, b *batch.Batch, sign int64) error {
	var packed []byte
	part := &d.parts[worker]
	for row, diff := range b.Diffs {
		packed = batch.PackRow(packed[:0], b.Columns, row)
		part.Add(arrangement.Key{Hash: arrangement.KeyOf(packed).Hash}, packed, sign*diff)
	}
	return d.bound(part)
}

func (d *difference) bound(part *changeBuffer) error {
	if part.Bytes() > heldDifference {
		return part.overflow.Take(d.budget.disk.Store, &part.Changes)
	}
	return part.bound(d.budget)
}

// addRows adds those of a relation, even while it is an error.
func (d *difference) addRows(ctx context.Context, t *topology, id plan.ID, open func(*arrangement.Arrangement) *arrangement.Handle, sign int64) error {
	columns := t.relations[id].changes.types
	q := Query{Plan: &plan.Scan{Schema: columns, Relation: id, Columns: sequence(0, len(columns))}, Env: &Env{}}
	b := q.build(t, func(rows *batch.Batch) error { return d.add(0, rows, sign) })
	b.upstreamErrors = nil
	return q.run(ctx, b, open)
}

// take empties a buffer into d, adding it up on the way.
func (d *difference) take(ctx context.Context, changes *changeBuffer, sign int64) error {
	defer changes.release()
	if err := changes.seal(d.budget); err != nil {
		return err
	}
	return changes.eachChunk(arrangement.AnyCut, func(chunk *arrangement.Changes) error {
		chunk.Sort()
		for number, run := range chunk.Runs {
			for i := run.First; i < run.End; i++ {
				row, diff := chunk.At(int(i))
				d.parts[0].Add(chunk.Key(number), row, sign*diff)
			}
		}
		if err := d.bound(&d.parts[0]); err != nil {
			return err
		}
		return ctx.Err()
	})
}

// addUp lets go of the rows that both views have.
func (d *difference) addUp(ctx context.Context) error {
	var all changeBuffer
	d.moveTo(&all)
	return d.take(ctx, &all, 1)
}

// putAway leaves so little in memory that an epoch can take it in at once.
func (d *difference) putAway() error {
	const little = 256 << 10
	for i := range d.parts {
		if part := &d.parts[i]; part.Bytes() > little {
			if part.Compact(); part.Bytes() <= little {
				continue
			}
			if err := part.overflow.Take(d.budget.disk.Store, &part.Changes); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *difference) moveTo(changes *changeBuffer) {
	for i := range d.parts {
		changes.take(&d.parts[i])
	}
}

func (d *difference) release() {
	for i := range d.parts {
		d.parts[i].release()
	}
}

// Redefine is Replace for views that may come to have other rows. The watches of those that continue, which keep their
// columns, are given the difference. That is computed here unless filled, which may be nil and which build adopts, has it.
func (g *Graph) Redefine(ctx context.Context, ids, continuing []plan.ID, filled *Backfill, build func() error) error {
	former := g.topology
	if err := g.Replace(ids, build); err != nil {
		return err
	}
	for _, id := range continuing {
		w := g.watches.byID[id]
		if w == nil {
			continue
		}
		d := filled.differenceOf(id)
		if d == nil {
			d = newDifference(g.budget, 1)
			defer d.release()
			if err := d.compute(ctx, id, [2]*topology{former, g.topology}, g.openLatest); err != nil {
				return err
			}
		}
		d.moveTo(&w.open)
		g.watches.touch(w)
	}
	return nil
}

// compute adds the rows that a relation has in the second topology, less those that it has in the first.
func (d *difference) compute(ctx context.Context, id plan.ID, in [2]*topology, open func(*arrangement.Arrangement) *arrangement.Handle) error {
	for i, sign := range [2]int64{-1, 1} {
		if err := d.addRows(ctx, in[i], id, open, sign); err != nil {
			return err
		}
	}
	return d.addUp(ctx)
}
