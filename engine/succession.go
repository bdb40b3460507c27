package engine

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// When a view comes to mean something else, it and all that rests on it are built again beside the live ones, and take
// their places in one epoch. Whoever follows one that keeps its columns is sent the difference.

// continuing lists the relations that the statement builds again with the columns that they had.
func (c *catalogChange) continuing() (ids []plan.ID) {
	for _, d := range c.builds {
		if def, _ := d.inDataflow(); def.Kind == dataflow.View && c.keepsColumns(d.object) {
			ids = append(ids, def.ID)
		}
	}
	return ids
}

func (c *catalogChange) keepsColumns(object *catalog.Object) bool {
	return !c.isNew(object) && planner.SameColumns(c.before.ByID(object.ID).Columns, object.Columns)
}

// checkSinksCanGoOn fails for one whose old rows are not there to be compared with the new.
func (c *catalogChange) checkSinksCanGoOn() error {
	for _, d := range c.builds {
		if s := c.engine.sink(d.object.ID); s != nil && s.outlet && c.Redefines {
			return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot make this change because sink %q does not keep the rows that it has sent", d.object.Name).
				WithHint("Drop the sink first, and create it again afterwards.")
		}
	}
	return nil
}

// successorOf plans the view of a subscription again, in the sequencer. It reports whether the subscription can go on with it.
func (c *catalogChange) successorOf(id catalog.ID) (next unnamedView, goesOn bool) {
	if next, planned := c.successors[id]; planned {
		return next, next.Plan != nil
	}
	if c.successors == nil {
		c.successors = map[catalog.ID]unnamedView{}
	}
	next = c.engine.sequencer.unnamed[id].replanned(c.after)
	c.successors[id] = next
	return next, next.Plan != nil
}

// replanned has no Plan if the query now fails, or has other columns.
func (v unnamedView) replanned(cat *catalog.Catalog) unnamedView {
	planned, err := planner.Plan(cat, v.statement, v.options)
	if v.Plan = nil; err != nil {
		return v
	}
	statement := planned.Statement
	if copying, ok := statement.(*planner.CopyTo); ok {
		statement = copying.Rows
	}
	subscribe, reads := statement.(*planner.Subscribe), readSet{}
	if reads.add(subscribe.Plan); planner.SameColumns(subscribe.Columns, v.columns) && slices.Equal(subscribe.DependsOn, v.names) {
		v.Plan, v.reads = subscribe.Plan, slices.Concat(reads.named, subscribe.DependsOn)
	}
	return v
}

// refuseNewErrors calls replace, and fails if that makes an error of a view that was none.
func (c *catalogChange) refuseNewErrors(replace func() error) error {
	if view, ok := c.Statement.(*ast.CreateView); !ok || !view.Materialized || !c.Redefines {
		return replace()
	}
	check := func(d *definition) error { return readRelation(c.ctx, c.engine.graph, d.object.ID, nil, false, nil) }
	healthy := slices.DeleteFunc(slices.Clone(c.builds), func(d *definition) bool {
		def, _ := d.inDataflow()
		return def.Kind != dataflow.View || check(d) != nil
	})
	if err := replace(); err != nil {
		return err
	}
	for _, d := range healthy {
		if failed, ok := errors.AsType[*dataflow.ViewError](check(d)); ok {
			cause := failed.Err
			if !c.after.Allows(c.userID(), d.object, catalog.Select) {
				// The message may quote a value of a view that is someone else's.
				cause = sqlerr.New(cause.Code, "a row of a view that you may not read would fail, with SQLSTATE %s", cause.Code)
			}
			return &dataflow.ViewError{View: failed.View, Err: cause.WithHint("The view is as it was. Fix the row or the new query, and replace it again.")}
		}
	}
	return nil
}

// makeCalls has the calls made that keep rows out of the new views, so that the switch withdraws none only to bring it back.
// Rows that keep coming are left for afterwards.
func (f *backfill) makeCalls(x *execution) error {
	const atOnce = 1 << 12
	for round := 0; ; round++ {
		asked, operators := false, 0
		for id, waitlist := range f.Waitlists() {
			q := &question{x.catalog.ByID(catalog.ID(id)), requests{}}
			ask := func() error {
				defer clear(q.requests)
				asked = asked || len(q.requests) > 0
				return x.ask(q, nil)
			}
			operators += waitlist.Operators()
			err := waitlist.Each(0, dataflow.Shards, func(w dataflow.Waiting) error {
				if w.Failure == "" {
					q.requests[dataflow.KeyOfRequest(w.Request)] = string(w.Request)
				}
				if len(q.requests) < atOnce {
					return nil
				}
				return ask()
			})
			if err == nil {
				err = ask()
			}
			if err != nil {
				return err
			}
		}
		if !asked {
			return nil
		}
		if err := f.catchUp(x); err != nil || round+1 >= operators {
			return err
		}
	}
}
