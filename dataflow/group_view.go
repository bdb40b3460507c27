package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// groupView describes a view that has one row for each group of a reduce. Its
// rows are computed from the groups' state when read, which halves both its
// memory and the work of a change.
type groupView struct {
	spec *reduceSpec
	// projection is nil if the view is the reduce's output as it is.
	projection *plan.Map
	env        *Env
}

// holdAsGroups makes the reduce at the top of a built plan hold the view's rows,
// and returns it. It returns nil if there is none, if a filter would make reads
// cost more than the rows they give, or if the view's key is not the groups'.
func (b *builder) holdAsGroups(root plan.Node, key []int) *node {
	projection, projected := root.(*plan.Map)
	if projected {
		root = projection.Input
	}
	grouped, ok := root.(*plan.Reduce)
	if !ok || len(grouped.Keys) == 0 || projected && len(projection.Filters) > 0 || len(key) > 0 && len(key) != len(grouped.Keys) {
		return nil
	}
	for i, column := range key {
		if projected {
			plain, ok := projection.Outputs[column].(*plan.Column)
			if !ok {
				return nil
			}
			column = plain.Index
		}
		if column != i {
			return nil
		}
	}
	n := b.built[grouped]
	n.view = &groupView{spec: newReduceSpec(grouped), projection: projection, env: b.env}
	return n
}

// groupReader reads a groupView. It leaves out rows that fail, as the view's changes do.
type groupReader struct {
	groupRows
	to         *picker
	projection *eval.Projection
}

func newGroupReader(to *picker, holder *node) *groupReader {
	view := holder.view
	r := &groupReader{groupRows: newGroupRows(to.site, holder, view.spec), to: to}
	if p := view.projection; p != nil {
		r.projection = eval.NewProjection(nil, p.Outputs, p.Schema, view.env)
	}
	return r
}

func (r *groupReader) source() *arrangement.Handle { return r.totals }

func (r *groupReader) add(key arrangement.Key, totals []byte) error {
	if len(totals) == 0 {
		return nil
	}
	if r.ordered != nil {
		r.rankedEntries = append(r.rankedEntries[:0], arrangement.Entry{Key: key})
		if err := r.ordered.Fetch(r.rankedEntries, arrangement.Now); err != nil {
			return err
		}
	}
	r.state.Load(totals)
	if err := r.appendRow(key, r.rankedValues(0), 1); err != nil || !r.out.Full() {
		return err
	}
	return r.finish()
}

func (r *groupReader) finish() error {
	defer r.out.Reset()
	rows := r.out
	if r.projection != nil {
		rows, _ = r.projection.Apply(rows)
	}
	return r.to.push(0, rows)
}
