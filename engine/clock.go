package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// The clock is an input with one row, logged like any other, so that a replay
// expires the same rows in the same epochs. While a view reads it, every epoch
// ends by setting it to the epoch's time, and an idle engine makes epochs for it.
var clockRelation = &catalog.Object{ID: catalog.ID(plan.ClockID), Columns: []types.Column{{Name: "now", Type: dataflow.ClockTypes[0]}}}

const (
	// tickInterval is how late a row may expire on an idle engine.
	tickInterval = 100 * time.Millisecond
	// maxClockAge is how long ticks that change no view may go unpublished. A
	// transaction sees its own rows in a view as of the published clock.
	maxClockAge = time.Second
)

// clock is the sequencer's view of the clock.
type clock struct {
	// setAt is the epoch that last set it, and zero while it is empty.
	setAt int64
	// ticking says that a goroutine makes epochs for it.
	ticking bool
}

// tryToMoveClock leaves a clock that cannot move to the next tick, and has readers warned meanwhile.
func (e *Engine) tryToMoveClock(ep *epoch) {
	if c := &e.sequencer.clock; !c.ticking && e.graph.ReadsClock() && e.enter() == nil {
		c.ticking = true
		go e.keepTicking()
	}
	err := sqlerr.Guard(func() error { return e.moveClock(ep) })
	if err == nil || e.Err() != nil {
		e.clockWarning.Store(nil)
		return
	}
	const behind = "views that compare with now() are behind, because the clock could not move"
	if e.clockWarning.Swap(sqlerr.New(sqlerr.Warning, behind).WithDetail("%s", err.Error())) == nil {
		e.options.Logger.Error(behind, "error", err)
	}
}

// warnOfStoppedClock is for a statement that is about to read.
func (x *execution) warnOfStoppedClock() {
	warning := x.engine.clockWarning.Load()
	if warning != nil && slices.ContainsFunc(x.reads.named, func(id catalog.ID) bool {
		object := x.reads.catalog.ByID(id)
		return object != nil && object.Kind == catalog.MaterializedView
	}) {
		x.notify(Warning, warning)
	}
}

// moveClock sets the clock in an epoch. An epoch that is not used stays so, unless
// the tick matters.
func (e *Engine) moveClock(ep *epoch) error {
	c, read := &e.sequencer.clock, e.graph.ReadsClock()
	if !read && c.setAt == 0 || c.setAt == ep.time {
		return nil
	}
	change, err := e.graph.ClockChange(e.ctx, ep.time+types.UnixEpochMicros)
	if err != nil {
		return err
	}
	set := e.newChangeSet(clockRelation)
	defer set.stage.Close()
	mattered := false
	if err = set.add(change); err == nil {
		mattered, err = e.graph.Tick(e.ctx, change, !ep.used)
	}
	if errors.Is(err, dataflow.ErrTooLarge) && e.checkRoom() == nil {
		// After a failure it could be taken back only with the rest of the epoch.
		mattered, err = e.graph.Tick(context.WithoutCancel(e.ctx), change, true)
		ep.broken = err
	}
	if err != nil {
		if !ep.used {
			e.graph.Rollback()
		}
		return err
	}
	if !ep.used && !mattered && read && ep.time-c.setAt < maxClockAge.Microseconds() {
		e.graph.Rollback()
		return nil
	}
	e.log(ep, []*changeSet{set})
	if c.setAt = ep.time; !read {
		c.setAt = 0
	}
	return nil
}

func (e *Engine) keepTicking() {
	defer e.users.Done()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for ticking := true; ticking; {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		err := e.submit(e.ctx, func(ep *epoch) error {
			ticking = e.graph.ReadsClock()
			e.sequencer.clock.ticking, ep.ticks = ticking, true
			return nil
		})
		if err != nil {
			return
		}
	}
}

// restartClock brings the clock from where the log left it to the present.
func (e *Engine) restartClock() error {
	return e.submit(e.ctx, func(ep *epoch) error {
		e.sequencer.clock.setAt, ep.ticks = -1, true
		return nil
	})
}
