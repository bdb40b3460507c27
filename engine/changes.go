package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/storage"
)

// changeSet is changes to one table or source on their way to an epoch. Every
// prefix of its batches leaves the relation valid, so it can be stepped in chunks.
type changeSet struct {
	relation    *catalog.Object
	stage       *storage.Stage
	rows, bytes int
	// decoded, if set, has the rows to step. The stage then serves only the log.
	decoded []*batch.Batch
	// avoidableBytes is their size if a checkpoint may stand in for them: see unlogged.go. The stage may then be empty.
	avoidableBytes int
	// retracts says that some diff may be negative.
	retracts bool
	// unchecked says that foreign keys are not to be checked on its account.
	unchecked bool
	// under, if set, is the catalog that has the foreign keys to check it by.
	under *catalog.Catalog
}

func (e *Engine) newChangeSet(relation *catalog.Object) *changeSet {
	return &changeSet{relation: relation, stage: e.store.NewStage()}
}

func (c *changeSet) add(b *batch.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	c.retracts = c.retracts || slices.Min(b.Diffs) < 0
	return c.addRecord(b.Len(), b.AppendRecord)
}

// each lends the batches to visit, in order.
func (c *changeSet) each(visit func(*batch.Batch) error) error {
	b := batch.New(types.ColumnTypes(c.relation.Columns))
	return c.stage.Records(func(record []byte) error {
		if err := b.DecodeRecord(record); err != nil {
			return err
		}
		return visit(b)
	})
}

func (c *changeSet) addRecord(rows int, encode func(dst []byte) []byte) error {
	c.rows += rows
	return c.stage.Add(func(dst []byte) []byte {
		record := encode(dst)
		c.bytes += len(record) - len(dst)
		return record
	})
}

func closeAll(sets []*changeSet) {
	for _, set := range sets {
		set.stage.Close()
	}
}

// apply steps change sets, all or none, and logs them in the epoch.
func (e *Engine) apply(ctx context.Context, ep *epoch, zone *time.Location, sets ...*changeSet) error {
	rows, bytes := 0, 0
	for _, set := range sets {
		rows, bytes = rows+set.rows, bytes+set.bytes
	}
	if ep.used && (rows >= e.shares.stepRows || bytes >= e.shares.stepBytes) {
		return errNeedsNewEpoch
	}
	if rows > 0 {
		if err := e.checkRoom(); err != nil {
			return err
		}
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
	e.sequencer.stepper.alone = alone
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
	if err := e.sequencer.stepper.add(relation, record); err != nil {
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

// stepper decodes records into the changes of one step.
type stepper struct {
	changes     []dataflow.Change
	rows, bytes int
	// alone says that they are the first of their epoch, which can then be rolled back.
	alone bool
	// spare has batches to decode into, of any types, and used those that are in changes.
	spare, used []*batch.Batch
}

func (s *stepper) add(relation *catalog.Object, record []byte) error {
	b := &batch.Batch{}
	if last := len(s.spare) - 1; last >= 0 {
		b, s.spare = s.spare[last], s.spare[:last]
	}
	// The vectors of a wider relation keep their buffers behind those in use.
	width := len(relation.Columns)
	b.Columns = slices.Grow(b.Columns[:cap(b.Columns)], max(width-cap(b.Columns), 0))[:width]
	for i, column := range relation.Columns {
		b.Columns[i].Type = column.Type
	}
	if err := b.DecodeRecord(record); err != nil {
		return err
	}
	s.used, s.bytes = append(s.used, b), s.bytes+len(record)
	s.lend(relation, b)
	return nil
}

// lend adds a batch that stays its owner's.
func (s *stepper) lend(relation *catalog.Object, b *batch.Batch) {
	if last := len(s.changes) - 1; last >= 0 && s.changes[last].Input == plan.ID(relation.ID) && s.changes[last].Unread == nil {
		s.changes[last].Batches = append(s.changes[last].Batches, b)
	} else {
		s.changes = append(s.changes, dataflow.Change{Input: plan.ID(relation.ID), Batches: []*batch.Batch{b}})
	}
	s.rows += b.Len()
}

func (s *stepper) recycle() {
	s.spare = append(s.spare, s.used...)
	clear(s.changes)
	clear(s.used)
	s.changes, s.used, s.rows, s.bytes = s.changes[:0], s.used[:0], 0, 0
}

// clear also lets go of all but a few spare batches.
func (s *stepper) clear() {
	const kept = 16
	if s.recycle(); len(s.spare) > kept {
		s.spare = append([]*batch.Batch(nil), s.spare[:kept]...)
	}
}

func droppedError(object *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s %q was dropped", object.Kind, object.Name)
}
