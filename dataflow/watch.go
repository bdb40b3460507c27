package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Output is what one epoch did to a watched relation.
type Output struct {
	Relation plan.ID
	// Batches are consolidated, have retractions first, and belong to the caller.
	Batches []*batch.Batch
	// Err is set, and Batches empty, while the relation is an error. The epoch
	// that heals it has all that changed since its last good state, even if
	// that is nothing.
	Err error
}

// watch gathers the changes of one relation.
type watch struct {
	id       plan.ID
	relation *relation
	tap      *node
	// open has the changes of the open epoch, and held those of failing ones.
	open, held arrangement.Changes
	// compacted is the size of held when it was last added up.
	compacted int
	failing   bool
	listed    bool
}

// tap keeps a step's changes, each under its packed row, until the step has succeeded.
type tap struct {
	watch *watch
	step  arrangement.Changes
	row   []byte
}

func (t *tap) push(_ int, b *batch.Batch) error {
	for row, diff := range b.Diffs {
		t.row = batch.PackRow(t.row[:0], b.Columns, row)
		t.step.Add(arrangement.KeyOf(t.row), nil, diff)
	}
	return nil
}

func (*tap) flush() error { return nil }
func (t *tap) reset()     { t.step.Reset() }

type watches struct {
	byID map[plan.ID]*watch
	// touched lists the watches that may have output in the open epoch.
	touched []*watch
}

// Watch makes Outputs report a relation, from the next step on.
func (g *Graph) Watch(id plan.ID) {
	if g.watches.byID[id] == nil {
		r := g.topology.relations[id]
		w := &watch{id: id, relation: r, failing: firstError(r.errors, g.openLatest) != nil}
		w.tap = &node{order: nodeOrder.Add(1), kind: "watch", owner: id, inputs: []*node{r.changes}, create: func(*site) operator { return &tap{watch: w} }}
		g.watches.byID[id] = w
		g.live.add(w.tap)
	}
}

// Unwatch ends Watch, if there is one.
func (g *Graph) Unwatch(id plan.ID) {
	if w := g.watches.byID[id]; w != nil {
		g.live.remove(w.tap)
		delete(g.watches.byID, id)
	}
}

// record notes what a step did at an instance.
func (ws *watches) record(in *instance) {
	for _, s := range in.sites {
		if t, ok := s.operator.(*tap); ok {
			t.watch.open.Append(&t.step)
			ws.touch(t.watch)
		}
	}
	if in.kind == errorsKind {
		for _, w := range ws.byID {
			ws.touch(w)
		}
	}
}

func (ws *watches) touch(w *watch) {
	if !w.listed {
		w.listed, ws.touched = true, append(ws.touched, w)
	}
}

func (ws *watches) rollback() {
	for _, w := range ws.touched {
		w.open.Reset()
		w.listed = false
	}
	clear(ws.touched)
	ws.touched = ws.touched[:0]
}

// Outputs returns what the open epoch did to the watched relations. It is called
// once, after the epoch's last step.
func (g *Graph) Outputs() []Output {
	defer g.watches.rollback()
	var outputs []Output
	for _, w := range g.watches.touched {
		if g.watches.byID[w.id] != w {
			continue
		}
		output := Output{Relation: w.id, Err: firstError(w.relation.errors, g.openLatest)}
		if output.Err != nil {
			w.hold()
		} else {
			w.open.Append(&w.held)
			w.held, w.compacted = arrangement.Changes{}, 0
			output.Batches = w.drain()
		}
		if len(output.Batches) > 0 || output.Err != nil || w.failing {
			outputs = append(outputs, output)
		}
		w.failing = output.Err != nil
	}
	return outputs
}

// hold keeps the open changes for when the relation heals. Adding them up each
// time they double bounds them by its size then and now.
func (w *watch) hold() {
	if w.held.Append(&w.open); w.held.Bytes() > 2*w.compacted {
		w.held.Compact()
		w.compacted = w.held.Bytes()
	}
}

// drain unpacks the open changes. People read small epochs, so those are also
// put in row order.
func (w *watch) drain() []*batch.Batch {
	const readable = 256
	w.open.Sort()
	var batches []*batch.Batch
	for _, retractions := range [2]bool{true, false} {
		var out *batch.Batch
		for i := range w.open.Len() {
			if _, diff := w.open.At(i); diff < 0 == retractions {
				if out == nil || out.Full() {
					out = batch.New(w.relation.changes.types)
					batches = append(batches, out)
				}
				out.AppendPacked(w.open.KeyAt(i), diff)
			}
		}
		if out != nil && out.Len() > 1 && w.open.Len() <= readable {
			sortBatch(out)
		}
	}
	return batches
}

func sortBatch(b *batch.Batch) {
	sorter := NewSorter(b.Types(), nil, plan.NoLimit)
	sorter.Add(b)
	b.Reset()
	_ = sorter.Emit(func(sorted *batch.Batch) error {
		for row, diff := range sorted.Diffs {
			b.AppendRow(sorted, row, diff)
		}
		return nil
	})
}
