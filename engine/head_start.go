package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A write in a transaction is stepped twice: over the fork, to check its keys, and by COMMIT. While nobody
// else writes, a bulk write is stepped on the graph itself instead, where readers do not see it until an
// epoch is published, and COMMIT only has to log it. Any other request to the sequencer first takes those
// steps back, and the transaction goes on as if it had never had them. It has one such chance.

// headStart is the steps that the graph has taken for the first writes of a transaction.
type headStart struct {
	// writes counts those, and logged has their changes in order.
	writes int
	logged []*changeSet
	// rows and bytes are their size, which bounds the wait of whoever has to take them back.
	rows, bytes int
}

var errNoHeadStart = errors.New("the transaction has no head start")

// takeBackHeadStart is called in the sequencer.
func (e *Engine) takeBackHeadStart() {
	if e.sequencer.headStart.Swap(nil) != nil {
		e.graph.Rollback()
	}
}

func (x *execution) hasHeadStart() bool {
	h := x.transaction.headStart
	return h != nil && h == x.engine.sequencer.headStart.Load()
}

// stepAhead adds a write to the transaction's head start, and reports whether it could. Its changes are the
// given sets, and the transaction takes those. Whatever is wrong with them is left for the fork to find.
func (x *execution) stepAhead(w *pastWrite, sets []*changeSet) (stepped bool) {
	e, t := x.engine, x.transaction
	rows, _ := sizeOf(sets)
	if rows < e.shares.heldRows || t.headStart != nil && !x.hasHeadStart() || t.snapshot.Epoch() != e.epoch.Load() || t.catalog != catalogOf(t.snapshot) {
		return false
	}
	h := cmp.Or(t.headStart, &headStart{})
	effects := t.effects()
	if slices.ContainsFunc(effects, defines) {
		return false
	}
	earlier := setsOf(effects[h.writes:])
	rows, bytes := sizeOf(slices.Concat(earlier, sets))
	if rows, bytes = rows+h.rows, bytes+h.bytes; rows > e.shares.stepRows/4 || bytes > e.shares.stepBytes/2 {
		return false
	}
	e.sequencer.ifIdle(func() {
		if e.sequencer.headStart.Load() != t.headStart || t.snapshot.Epoch() != e.epoch.Load() || e.Err() != nil {
			return
		}
		t.headStart = h
		e.sequencer.headStart.Store(h)
		if stepped = x.stepUnlogged(earlier) && x.stepUnlogged(sets); !stepped {
			e.takeBackHeadStart()
		} else if w.lacksRows {
			w.rows = e.sequencer.stepper.retracted
		}
	})
	if stepped {
		h.writes, h.logged, h.rows, h.bytes = len(effects)+1, slices.Concat(h.logged, earlier, sets), rows, bytes
		a := &action{repeatable: w}
		t.history, t.unforked = append(t.history, a), append(t.unforked, a)
	}
	return stepped
}

// stepUnlogged checks and steps change sets, and reports whether that has succeeded.
func (x *execution) stepUnlogged(sets []*changeSet) bool {
	e, cat := x.engine, x.transaction.catalog
	check := referenceCheck{execution: x, catalog: cat, reader: e.graph}
	return sqlerr.Guard(func() error { return cmp.Or(check.run(sets), e.seal(sets)) }) == nil && e.stepAll(x.ctx, cat, sets, false) == nil
}

// deleteAhead is deleteByKey for a transaction.
func (x *execution) deleteAhead(statement write) (rows int64, done bool) {
	t := x.transaction
	if t.headStart != nil && !x.hasHeadStart() {
		return 0, false
	}
	// The fork meets any error again.
	keys, _ := x.listedKeys(statement, t.catalog)
	if keys == nil {
		return 0, false
	}
	w := &pastWrite{past: x.past(), write: statement, lacksRows: true}
	if !x.stepAhead(w, []*changeSet{keys}) {
		keys.close()
		return 0, false
	}
	keys.letGo()
	x.onEnd(keys.close)
	return w.rows, true
}

// mayStayAhead reports whether a statement either leaves the fork alone, or calls catchUpFork itself.
func (x *execution) mayStayAhead() bool {
	switch x.planned.(type) {
	case *planner.CopyFrom, *planner.Delete:
		return true
	}
	command, ok := x.Statement.(*ast.Transaction)
	return ok && (command.Action == ast.Commit || command.Action == ast.Rollback)
}

// catchUpFork gives the fork the writes that only the graph has had.
func (x *execution) catchUpFork() (err error) {
	for t := x.transaction; t != nil && len(t.unforked) > 0; t.unforked = t.unforked[1:] {
		a := t.unforked[0]
		w := a.repeatable.(*pastWrite)
		if w.lacksRows {
			err = w.recompute(w.under(x), t.fork)
		} else {
			w.changes, err = x.engine.forFork(w.sets)
		}
		if err != nil {
			return err
		}
		a.before = t.point()
		t.fork.Defer(w.changes...)
	}
	return nil
}

// commitAhead commits a transaction that defines nothing, or gives errNoHeadStart. With one, nothing that it has read has changed.
func (x *execution) commitAhead(effects []repeatable) error {
	e, h := x.engine, x.transaction.headStart
	if !x.hasHeadStart() {
		return errNoHeadStart
	}
	later := setsOf(effects[h.writes:])
	if e.fillAStep(later) {
		return errNoHeadStart
	}
	return e.submitRequest(x.ctx, &request{headStart: h, apply: x.storingReceipts(func(ep *epoch) error {
		if !x.hasHeadStart() {
			return errNoHeadStart
		}
		defer e.takeBackHeadStart()
		if x.counting.checkPrivate() != nil || !x.stepUnlogged(later) {
			return errNoHeadStart
		}
		e.sequencer.headStart.Store(nil)
		e.log(ep, slices.Concat(h.logged, later))
		e.sequences.adopt(ep, x.counting.private)
		return nil
	})})
}
