package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/eval"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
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
// cost more than the rows they give, if the reduce forgets, or if the view's key is
// not the groups'. For a plan.Outlet, it returns that.
func (b *builder) holdAsGroups(root plan.Node, key []int) *node {
	if _, isOutlet := root.(*plan.Outlet); isOutlet {
		return b.addOutlet(b.built[root])
	}
	projection, projected := root.(*plan.Map)
	if projected {
		root = projection.Input
	}
	grouped, ok := root.(*plan.Reduce)
	if !ok || len(grouped.Keys) == 0 || len(grouped.Forget.Marks) > 0 || projected && len(projection.Filters) > 0 || len(key) > 0 && len(key) != len(grouped.Keys) {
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
	ranked     [1]arrangement.Entry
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
	state := r.arena.Load(totals)
	r.states, r.out.Diffs = append(r.states, state), append(r.out.Diffs, 1)
	rest := key.Bytes
	for column, input := range r.spec.inputOf[:len(r.spec.keys)] {
		if out := &r.out.Columns[column]; input < 0 {
			rest = out.AppendFromKey(rest)
		} else {
			length, _ := types.SplitKey(rest, out.Type.Kind)
			rest = rest[length:]
		}
	}
	if r.ordered != nil {
		r.ranked[0].Key = key
		if err := r.ordered.Fetch(r.ranked[:], arrangement.Now); err != nil {
			return err
		}
		if err := r.addExtremes(key, state, r.ranked[0].Value); err != nil {
			return err
		}
	}
	if !r.out.Full() {
		return nil
	}
	return r.finish()
}

func (r *groupReader) finish() error {
	defer r.clearRows()
	if err := r.complete(); err != nil {
		return err
	}
	rows := r.sieve.sift(r.out)
	if r.projection != nil {
		rows, _ = r.projection.Apply(rows)
	}
	return r.to.push(0, rows)
}
