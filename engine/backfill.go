package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
)

// backfill is views or indexes that are being filled while commits go on.
type backfill struct {
	*dataflow.Backfill
	engine *Engine
	// object is nil for the view of a subscription.
	object *catalog.Object
	// unnamed lists the views of subscriptions whose successors it has.
	unnamed []catalog.ID
}

// backfill fills what define returns, which it calls in the sequencer, until little is
// left for adopt. The caller closes the result unless it is nil, also after an error.
func (x *execution) backfill(object *catalog.Object, define func(*epoch) ([]dataflow.Definition, error)) (*backfill, error) {
	f, err := x.startBackfill(object, define)
	if err == nil {
		err = f.closeIn(x)
	}
	return f, err
}

func (x *execution) startBackfill(object *catalog.Object, define func(*epoch) ([]dataflow.Definition, error)) (*backfill, error) {
	e := x.engine
	var f *backfill
	err := e.submit(x.ctx, func(ep *epoch) error {
		defs, err := define(ep)
		if err == nil {
			// It may be the first to read the clock, which must be set before the fill.
			f, ep.ticks = &backfill{Backfill: e.graph.NewBackfill(defs...), engine: e, object: object}, ep.ticks || x.reads.clock
		}
		return err
	})
	if err != nil {
		return f, err
	}
	e.mutex.Lock()
	e.backfills = append(e.backfills, f)
	e.mutex.Unlock()
	return f, nil
}

// closeIn catches up until a round is short.
func (f *backfill) closeIn(x *execution) error {
	const short, fewestRounds = 5 * time.Millisecond, 4
	for round, before := 1, time.Duration(0); ; round++ {
		began := time.Now()
		if err := f.catchUp(x); err != nil {
			return err
		}
		// Where writes outrun it, they have to wait.
		took := time.Since(began)
		if took < short || round > fewestRounds && took > before*9/10 {
			return nil
		}
		before = took
	}
}

func (f *backfill) catchUp(x *execution) error {
	e := f.engine
	err := e.submit(x.ctx, func(ep *epoch) error {
		if err := ep.requireUnused(); err != nil {
			return err
		}
		f.Advance()
		return nil
	})
	if err == nil {
		err = f.Work(x.ctx)
	}
	if err != nil || f.object == nil || !e.durable() {
		return err
	}
	if err := f.Flush(x.ctx); err != nil {
		return err
	}
	files := f.Files()
	defer releaseAll(files)
	if err := e.store.SyncAhead(files); err != nil {
		return err
	}
	return e.shortenTail(x.ctx)
}

// adopt adds the object to an epoch in which nothing has been stepped.
func (f *backfill) adopt(x *execution) error {
	err := f.Adopt(x.ctx)
	if errors.Is(err, dataflow.ErrRedefined) {
		return errStalePlan
	}
	return err
}

func (f *backfill) close() {
	if f == nil {
		return
	}
	e := f.engine
	e.mutex.Lock()
	e.backfills = slices.DeleteFunc(e.backfills, func(other *backfill) bool { return other == f })
	e.mutex.Unlock()
	// It fails only once the engine has stopped, and the graph with it.
	_ = e.submit(e.ctx, func(*epoch) error {
		f.Close()
		return nil
	})
}

// fillInBackground does so for a statement that does nothing but add one view, index or sink, or build some again.
func (c *catalogChange) fillInBackground() (err error) {
	addsOne := len(c.builds) == 1 && len(c.gone()) == 0 && c.isNew(c.builds[0].object)
	if !addsOne && !c.Redefines || len(c.dropped) > 0 || c.Fill != nil || c.Reshape != nil || c.Validation != nil {
		return nil
	}
	var defs []dataflow.Definition
	for _, d := range c.builds {
		def, has := d.inDataflow()
		// Rows that are not kept must not pass between the fill and the epoch that makes the view.
		if has && def.Kind != dataflow.View && def.Kind != dataflow.Index || len(c.engine.unstoredAmong(d.filledFrom())) > 0 {
			return nil
		} else if has {
			defs = append(defs, def)
		}
	}
	if len(defs) == 0 {
		return nil
	}
	var unnamed []catalog.ID
	continuing := c.continuing()
	c.filled, err = c.startBackfill(c.builds[0].object, func(ep *epoch) ([]dataflow.Definition, error) {
		if ep.catalog != c.before {
			return nil, errStalePlan
		}
		for _, id := range c.engine.sequencer.readers(c.gone()) {
			if next, goesOn := c.successorOf(id); goesOn {
				defs, unnamed, continuing = append(defs, next.Definition), append(unnamed, id), append(continuing, next.ID)
			}
		}
		return defs, c.engine.checkRoom()
	})
	if err != nil {
		return err
	}
	c.filled.unnamed = unnamed
	if c.filled.Continue(continuing); c.Redefines && !c.engine.options.Inert {
		if err = c.filled.catchUp(c.execution); err == nil {
			err = c.filled.makeCalls(c.execution)
		}
	}
	if err == nil {
		err = c.filled.closeIn(c.execution)
	}
	return c.explainDuplicate(err)
}
