package dataflow

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
)

// A backfill may build the successors of views and indexes that are live. For each of those that is watched, it
// keeps their difference as of the snapshot that it has reached, so the epoch that switches has next to nothing to do.

// succession is a watched view that a backfill is to replace.
type succession struct {
	// old has the changes of the view that is live.
	old *backfillTap
	// difference is nil until the first Work after the view was found watched.
	difference *difference
}

// Continue says which of the views that f replaces keep their columns, and so their watches.
func (f *Backfill) Continue(ids []plan.ID) { f.continuing = ids }

// advanceSuccessions follows Advance, and starts on the views that have come to be watched.
func (f *Backfill) advanceSuccessions() {
	g := f.graph
	for _, id := range f.continuing {
		if s := f.successions[id]; s != nil {
			s.old.changes.take(&s.old.held)
		} else if g.watches.byID[id] != nil && g.topology.relations[id] == f.former.relations[id] {
			w := g.newWatch(id, f.former.relations[id].changes)
			w.backfills, f.successions[id] = true, &succession{old: &backfillTap{watch: w}}
		}
	}
}

// differ brings the differences up to next, which the new nodes have reached.
func (f *Backfill) differ(ctx context.Context) (err error) {
	for id, s := range f.successions {
		if s.difference != nil {
			err = s.difference.take(ctx, &s.old.changes, -1)
		} else {
			err = f.startDifference(ctx, id, s)
		}
		if err == nil {
			err = s.difference.putAway()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Backfill) startDifference(ctx context.Context, id plan.ID, s *succession) error {
	d := newDifference(f.state.budget, f.graph.options.Workers)
	s.difference = d
	f.stepsRun().add(&node{order: nodeOrder.Add(1), kind: "difference", inputs: []*node{f.topology.relations[id].changes}, create: func(at *site) operator {
		return output(func(b *batch.Batch) error { return d.add(at.worker, b, 1) })
	}})
	return d.compute(ctx, id, [2]*topology{f.former, f.topology}, f.state.opener(f.next.open))
}

// differenceOf is nil unless f, which may be nil, has that of a view.
func (f *Backfill) differenceOf(id plan.ID) *difference {
	if f == nil || f.successions[id] == nil {
		return nil
	}
	return f.successions[id].difference
}

// Files returns those that the epoch which adopts f is likely to keep. The caller releases them.
func (f *Backfill) Files() (files []store.File) {
	for _, a := range f.state.arrangements {
		_, runs := a.Stored(f.state.clock.Published)
		files = append(files, runs...)
	}
	for _, s := range f.successions {
		for i := 0; s.difference != nil && i < len(s.difference.parts); i++ {
			for _, file := range s.difference.parts[i].overflow.Files {
				file.Retain()
				files = append(files, file)
			}
		}
	}
	return files
}

// Waitlists returns the requests that keep rows out of the new views, by their results. They are valid until the next Work.
func (f *Backfill) Waitlists() map[plan.ID]*Waitlist {
	lists := map[plan.ID]*Waitlist{}
	for _, n := range f.nodes {
		if n.awaits == nil {
			continue
		}
		if lists[n.awaits.Results] == nil {
			lists[n.awaits.Results] = &Waitlist{}
		}
		lists[n.awaits.Results].add(n, f.state.opener(f.at.open))
	}
	return lists
}
