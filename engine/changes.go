package engine

import (
	"context"
	"errors"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// apply steps change sets, all or none, and logs them in the epoch.
func (e *Engine) apply(ctx context.Context, ep *epoch, zone *time.Location, sets ...*changeSet) error {
	if ep.used && e.fillAStep(sets) {
		return errNeedsNewEpoch
	}
	if err := e.seal(sets); err != nil {
		return err
	}
	switch err := e.step(ctx, ep, zone, sets); {
	case err == nil:
		e.log(ep, sets)
		return nil
	case errors.Is(err, dataflow.ErrTooLarge):
		return errNeedsNewEpoch
	case !ep.used:
		e.graph.Rollback()
		fallthrough
	default:
		return err
	}
}

// fillAStep reports whether change sets are so large that they must come first in an epoch.
func (e *Engine) fillAStep(sets []*changeSet) bool {
	rows, bytes := sizeOf(sets)
	return rows >= e.shares.stepRows || bytes >= e.shares.stepBytes
}

// seal readies change sets for the log, if there is room for them.
func (e *Engine) seal(sets []*changeSet) (err error) {
	if rows, _ := sizeOf(sets); rows > 0 {
		err = e.checkRoom()
	}
	for i := 0; i < len(sets) && err == nil; i++ {
		err = sets[i].seal()
	}
	return err
}

// log adds change sets that have been stepped to the epoch's write.
func (e *Engine) log(ep *epoch, sets []*changeSet) {
	for _, set := range sets {
		if set.rows == 0 {
			continue
		}
		ep.writer().Log(uint32(set.relation.ID), set.stage)
		e.sequencer.changedAt[set.relation.ID] = ep.time
		if e.checkpoints.tail.bytes += int64(set.bytes); set.avoidableBytes > 0 {
			ep.avoidable = append(ep.avoidable, set)
		}
	}
}

// step steps change sets. After an error, an epoch that is unused must be rolled back, and any other is as it was.
func (e *Engine) step(ctx context.Context, ep *epoch, zone *time.Location, sets []*changeSet) error {
	return explainDuplicate(e.stepAll(ctx, ep.catalog, sets, !ep.used), ep.catalog, zone)
}

func (e *Engine) stepAll(ctx context.Context, cat *catalog.Catalog, sets []*changeSet, alone bool) error {
	e.sequencer.stepper.alone, e.sequencer.stepper.retracted = alone, 0
	defer e.sequencer.stepper.clear()
	return sqlerr.Guard(func() error {
		for _, set := range sets {
			if cat.ByID(set.relation.ID) == nil {
				return droppedError(set.relation)
			}
			if err := e.stepSet(ctx, set); err != nil {
				return err
			}
		}
		return e.takeStep(ctx)
	})
}

func (e *Engine) stepSet(ctx context.Context, set *changeSet) error {
	if set.decoded == nil {
		return set.stage.Records(func(record []byte) error { return e.stepRecord(ctx, set.relation, record) })
	}
	rest := set.rows
	for _, b := range set.decoded {
		e.sequencer.stepper.lend(set.relation, b)
		// Each step revises every group that it touches, so a short rest is not left to one of its own.
		if rest -= b.Len(); rest < e.shares.stepRows/2 {
			continue
		}
		if err := e.stepIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

// stepRecord adds a record to the next step, and takes the step once it is full.
func (e *Engine) stepRecord(ctx context.Context, relation *catalog.Object, record []byte) error {
	s := &e.sequencer.stepper
	if batch.RecordWidth(record) < len(relation.Columns) && !s.takesKeys(relation) {
		if err := e.takeStep(ctx); err != nil {
			return err
		}
	}
	if err := s.add(relation, record); err != nil {
		return err
	}
	return e.stepIfFull(ctx)
}

func (e *Engine) stepIfFull(ctx context.Context) error {
	if s := &e.sequencer.stepper; !s.alone || s.rows < e.shares.stepRows && s.bytes < e.shares.stepBytes {
		return nil
	}
	return e.takeStep(ctx)
}

func (e *Engine) takeStep(ctx context.Context) error {
	s := &e.sequencer.stepper
	defer s.recycle()
	if len(s.changes) == 0 {
		return nil
	}
	t, began := &e.checkpoints.tail, time.Now()
	step := e.graph.Step
	if s.alone {
		step = e.graph.StepLarge
	}
	err := step(ctx, s.changes...)
	s.retracted += e.graph.Retracted()
	t.rows, t.stepping = t.rows+int64(s.rows), t.stepping+time.Since(began)
	return err
}

// forFork returns change sets as the changes of one step. A fork is all in memory, so
// those that would hardly fit stay in their stages, and COMMIT checks their keys.
func (e *Engine) forFork(sets []*changeSet) ([]dataflow.Change, error) {
	const bytesPerRow, expansion = 200, 4
	var decoded stepper
	for _, set := range sets {
		if int64(bytesPerRow*set.rows+expansion*set.bytes) > e.shares.heap/4 {
			decoded.changes = append(decoded.changes, dataflow.Change{Input: plan.ID(set.relation.ID), Unread: set.each})
			continue
		}
		if err := set.stage.Records(func(record []byte) error { return decoded.add(set.relation, record) }); err != nil {
			return nil, err
		}
	}
	return decoded.changes, nil
}

func droppedError(object *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s %q was dropped", object.Kind, object.Name)
}
