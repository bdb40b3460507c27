package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/dataflow/store"
	"github.com/freshet-db/freshet/sql/types"
)

// Output is what one epoch did to a watched relation.
type Output struct {
	Relation plan.ID
	Columns  []types.Type
	// Batches are consolidated, have retractions first, and belong to the caller.
	Batches []*batch.Batch
	// Large stands in for Batches if they would not fit in memory. The caller releases its files.
	Large LargeOutput
	// Err is set, and there are no changes, while the relation is an error. The epoch
	// that heals it has all that changed since its last good state, even if
	// that is nothing.
	Err error
}

// LargeOutput is changes in files, which are added up as they are read.
type LargeOutput []store.File

// Each gives emit what an Output would have as Batches.
func (files LargeOutput) Each(columns []types.Type, emit func(*batch.Batch) error) error {
	return eachBatch(&changeBuffer{overflow: arrangement.Overflow{Files: files}}, columns, emit)
}

// watch gathers the changes of one node. Those that it packs are items.
type watch struct {
	id     plan.ID
	budget *memoryBudget
	// source is the node, errors those of its relation, and tap what takes its changes.
	source, tap *node
	errors      []*node
	// layout, if set, gives each change its key in the source's arrangement. Otherwise it has only a hash.
	layout *layout
	// recent and open have the changes of the open epoch, and held those of failing ones or, for a backfill, of all.
	recent     rowBuffer
	open, held changeBuffer
	backfills  bool
	// compacted is the size of held when it was last added up.
	compacted int
	failing   bool
	listed    bool
}

// tap keeps a step's changes until the step has succeeded.
type tap struct {
	watch    *watch
	recent   rowBuffer
	step     changeBuffer
	key, row []byte
}

func (t *tap) push(_ int, b *batch.Batch) error {
	l := t.watch.layout
	if l == nil {
		t.recent.add(b)
	}
	for row := 0; l != nil && row < b.Len(); row++ {
		t.row, t.key = batch.PackRow(t.row[:0], b.Columns, row), b.AppendKey(t.key[:0], l.key, row)
		t.step.Add(arrangement.KeyOf(t.key), t.row, b.Diffs[row])
	}
	return t.recent.bound(&t.step, t.watch.budget)
}

func (*tap) flush() error { return nil }

func (t *tap) reset() {
	t.recent.reset()
	t.step.release()
}

type watches struct {
	byID map[plan.ID]*watch
	// touched lists the watches that may have output in the open epoch.
	touched []*watch
	// replaced lists those that have taken another's place in it, or lost their own.
	replaced []*watch
}

// Watch makes Outputs report a relation, from the next step on.
func (g *Graph) Watch(id plan.ID) {
	if g.watches.byID[id] == nil {
		r := g.topology.relations[id]
		w := g.newWatch(id, r.changes)
		w.errors, w.failing = r.errors, firstError(r.errors, g.openLatest) != nil
		g.watches.byID[id] = w
	}
}

func (g *Graph) newWatch(id plan.ID, source *node) *watch {
	w := &watch{id: id, source: source, budget: g.budget}
	w.tap = &node{order: nodeOrder.Add(1), kind: "watch", owner: id, inputs: []*node{source}, create: func(*site) operator { return &tap{watch: w} }}
	g.live.add(w.tap)
	return w
}

// Watched returns the relations that Outputs reports.
func (g *Graph) Watched() (ids []plan.ID) {
	for id := range g.watches.byID {
		ids = append(ids, id)
	}
	return ids
}

// Unwatch ends Watch, if there is one.
func (g *Graph) Unwatch(id plan.ID) {
	if w := g.watches.byID[id]; w != nil {
		g.removeWatch(w)
		delete(g.watches.byID, id)
	}
}

func (g *Graph) removeWatch(w *watch) {
	g.live.remove(w.tap)
	w.held.release()
}

// record notes what a step did at an instance.
func (ws *watches) record(in *instance) {
	for _, s := range in.sites {
		if t, ok := s.operator.(*tap); ok {
			w := t.watch
			w.recent.take(&t.recent)
			w.open.take(&t.step)
			// What a full disk refuses stays in memory, until a tap's own write fails a step.
			_ = w.recent.bound(&w.open, w.budget)
			ws.touch(w)
		}
	}
	if in.kind == errorsKind {
		ws.touchAll()
	}
}

func (ws *watches) touchAll() {
	for _, w := range ws.byID {
		ws.touch(w)
	}
}

func (ws *watches) touch(w *watch) {
	if !w.listed {
		w.listed, ws.touched = true, append(ws.touched, w)
	}
}

// rollback drops the changes of the open epoch.
func (ws *watches) rollback() {
	for _, w := range ws.touched {
		w.recent.reset()
		w.open.release()
		w.listed = false
	}
	clear(ws.touched)
	for _, w := range ws.replaced {
		if ws.byID[w.id] != w {
			w.held.release()
		}
	}
	ws.touched, ws.replaced = ws.touched[:0], nil
}

// Outputs returns what the open epoch did to the watched relations. It is called
// once, after the epoch's last step, and the epoch must then be published.
func (g *Graph) Outputs() (outputs []Output, err error) {
	defer g.watches.rollback()
	for _, w := range g.watches.touched {
		if g.live.instances[w.tap] == nil {
			continue
		}
		if w.backfills {
			w.hold()
			continue
		}
		output := Output{Relation: w.id, Columns: w.source.types, Err: firstError(w.errors, g.openLatest)}
		if output.Err != nil {
			w.hold()
		} else {
			w.open.take(&w.held)
			w.held, w.compacted = changeBuffer{}, 0
			if err := w.drain(&output); err != nil {
				return nil, err
			}
		}
		if len(output.Batches) > 0 || output.Large != nil || output.Err != nil || w.failing {
			outputs = append(outputs, output)
		}
		w.failing = output.Err != nil
	}
	return outputs, nil
}

// hold keeps the open changes for later. Adding them up each time they double
// bounds them by the relation's size then and now.
func (w *watch) hold() {
	w.recent.moveTo(&w.open)
	if w.held.take(&w.open); w.held.Bytes() > 2*w.compacted {
		w.held.Compact()
		_ = w.held.bound(w.budget) // As in record.
		w.compacted = w.held.Bytes()
	}
}

// drain adds up the open changes. People read small epochs, so those are also
// put in row order.
func (w *watch) drain(output *Output) (err error) {
	const readable = 256
	if w.open.Len()+len(w.open.overflow.Files) == 0 {
		output.Batches = w.recent.consolidated()
	} else {
		err = w.drainPacked(output)
	}
	rows := 0
	for _, b := range output.Batches {
		rows += b.Len()
	}
	for i := 0; rows <= readable && i < len(output.Batches); i++ {
		if b := output.Batches[i]; b.Len() > 1 {
			sortBatch(b)
		}
	}
	return err
}

func (w *watch) drainPacked(output *Output) error {
	w.recent.moveTo(&w.open)
	if err := w.open.seal(w.budget); err != nil {
		return err
	}
	if len(w.open.overflow.Files) > 0 {
		output.Large, w.open.overflow.Files = w.open.overflow.Files, nil
		return nil
	}
	return eachBatch(&w.open, w.source.types, func(b *batch.Batch) error {
		output.Batches = append(output.Batches, b)
		return nil
	})
}

// eachBatch gives emit the rows of a watch's changes, which have been sealed, retractions first.
func eachBatch(changes *changeBuffer, columns []types.Type, emit func(*batch.Batch) error) (err error) {
	for _, retractions := range [2]bool{true, false} {
		var out *batch.Batch
		visit := func(chunk *arrangement.Changes) error {
			for i := range chunk.Len() {
				row, diff := chunk.At(i)
				if diff < 0 != retractions {
					continue
				}
				if out == nil {
					out = batch.New(columns)
				}
				if out.AppendPacked(row, diff); out.Full() {
					full := out
					if out = nil; err == nil {
						err = emit(full)
					}
				}
			}
			return err
		}
		err = changes.eachChunk(arrangement.AnyCut, visit)
		if err == nil && out != nil {
			err = emit(out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sortBatch(b *batch.Batch) {
	sorter := NewSorter(b.Types(), nil, plan.NoLimit)
	_ = sorter.Add(b) // It has no files.
	b.Reset()
	_ = sorter.Emit(func(sorted *batch.Batch) error {
		for row, diff := range sorted.Diffs {
			b.AppendRow(sorted, row, diff)
		}
		return nil
	})
}
