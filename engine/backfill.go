package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
)

// backfill is a view or an index that is being filled while commits go on.
type backfill struct {
	*dataflow.Backfill
	engine *Engine
	// object is nil for the view of a subscription.
	object *catalog.Object
}

// backfill fills what define returns, which it calls in the sequencer, until little is
// left for adopt. The caller closes the result unless it is nil, also after an error.
func (x *execution) backfill(object *catalog.Object, define func(*epoch) (dataflow.Definition, error)) (*backfill, error) {
	const short, fewestRounds = 5 * time.Millisecond, 4
	e := x.engine
	var f *backfill
	err := e.submit(x.ctx, func(ep *epoch) error {
		def, err := define(ep)
		if err == nil {
			// It may be the first to read the clock, which must be set before the fill.
			f, ep.ticks = &backfill{e.graph.NewBackfill(def), e, object}, ep.ticks || x.reads.clock
		}
		return err
	})
	if err != nil {
		return f, err
	}
	e.mutex.Lock()
	e.backfills = append(e.backfills, f)
	e.mutex.Unlock()
	for round, before := 1, time.Duration(0); ; round++ {
		began := time.Now()
		if err := f.catchUp(x); err != nil {
			return f, err
		}
		// Where writes outrun it, they have to wait.
		took := time.Since(began)
		if took < short || round > fewestRounds && took > before*9/10 {
			return f, nil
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

// fillInBackground does so for a statement that does nothing but add one view, index or sink.
func (c *catalogChange) fillInBackground() (err error) {
	if len(c.builds) != 1 || len(c.gone()) > 0 || c.Fill != nil || c.Reshape != nil || c.Validation != nil {
		return nil
	}
	d := c.builds[0]
	def, has := d.inDataflow()
	// Rows that are not kept must not pass between the fill and the epoch that makes the view.
	if !has || def.Kind != dataflow.View && def.Kind != dataflow.Index || !c.isNew(d.object) || len(c.engine.unstoredAmong(d.filledFrom())) > 0 {
		return nil
	}
	d.filled, err = c.backfill(d.object, func(ep *epoch) (dataflow.Definition, error) {
		if ep.catalog != c.before {
			return def, errStalePlan
		}
		return def, c.engine.checkRoom()
	})
	return c.explainDuplicate(err)
}
