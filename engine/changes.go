package engine

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
	"github.com/freshet-db/freshet/storage"
)

// A change is stepped whole up to these bounds, and in chunks of them beyond.
const (
	defaultStepRows = 1 << 18
	stepBytes       = 32 << 20
)

// changeSet is changes to one table or source on their way to an epoch. Every
// prefix of its batches leaves the relation valid, so it can be stepped in chunks.
type changeSet struct {
	relation    *catalog.Object
	stage       *storage.Stage
	rows, bytes int
}

func (e *Engine) newChangeSet(relation *catalog.Object) *changeSet {
	return &changeSet{relation: relation, stage: e.store.NewStage()}
}

func (c *changeSet) add(b *batch.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	return c.addRecord(b.Len(), b.AppendRecord)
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
	chunked := rows >= e.options.Testing.StepRows || bytes >= stepBytes
	if chunked && ep.used {
		return errNeedsNewEpoch
	}
	if err := e.step(ctx, ep, zone, sets); err != nil {
		if chunked {
			e.graph.Rollback()
		}
		return err
	}
	e.log(ep, sets)
	return nil
}

// log adds change sets that have been stepped to the epoch's write.
func (e *Engine) log(ep *epoch, sets []*changeSet) {
	for _, set := range sets {
		if set.rows > 0 {
			ep.writer().Log(uint32(set.relation.ID), set.stage)
			e.sequencer.changedAt[set.relation.ID] = ep.time
		}
	}
}

// step steps change sets. After an error, the chunks before the one that failed are still in.
func (e *Engine) step(ctx context.Context, ep *epoch, zone *time.Location, sets []*changeSet) error {
	defer e.sequencer.stepper.clear()
	err := sqlerr.Guard(func() error {
		for _, set := range sets {
			if ep.catalog.ByID(set.relation.ID) == nil {
				return droppedError(set.relation)
			}
			if err := set.stage.Records(func(record []byte) error { return e.stepRecord(ctx, set.relation, record) }); err != nil {
				return err
			}
		}
		return e.takeStep(ctx)
	})
	return explainDuplicate(err, ep.catalog, zone)
}

// stepRecord adds a record to the next step, and takes the step once it is full.
func (e *Engine) stepRecord(ctx context.Context, relation *catalog.Object, record []byte) error {
	s := &e.sequencer.stepper
	if err := s.add(relation, record); err != nil || s.rows < e.options.Testing.StepRows && s.bytes < stepBytes {
		return err
	}
	return e.takeStep(ctx)
}

func (e *Engine) takeStep(ctx context.Context) error {
	s := &e.sequencer.stepper
	defer s.recycle()
	if len(s.changes) == 0 {
		return nil
	}
	return e.graph.Step(ctx, s.changes...)
}

// stepper decodes records into the changes of one step.
type stepper struct {
	changes     []dataflow.Change
	rows, bytes int
	// spare has batches to decode into, of any types.
	spare []*batch.Batch
}

func (s *stepper) add(relation *catalog.Object, record []byte) error {
	b := &batch.Batch{}
	if last := len(s.spare) - 1; last >= 0 {
		b, s.spare = s.spare[last], s.spare[:last]
	}
	if len(b.Columns) != len(relation.Columns) {
		b.Columns = make([]types.Vector, len(relation.Columns))
	}
	for i, column := range relation.Columns {
		b.Columns[i].Type = column.Type
	}
	if err := b.DecodeRecord(record); err != nil {
		return err
	}
	if last := len(s.changes) - 1; last >= 0 && s.changes[last].Input == plan.ID(relation.ID) {
		s.changes[last].Batches = append(s.changes[last].Batches, b)
	} else {
		s.changes = append(s.changes, dataflow.Change{Input: plan.ID(relation.ID), Batches: []*batch.Batch{b}})
	}
	s.rows, s.bytes = s.rows+b.Len(), s.bytes+len(record)
	return nil
}

func (s *stepper) recycle() {
	for _, change := range s.changes {
		s.spare = append(s.spare, change.Batches...)
	}
	clear(s.changes)
	s.changes, s.rows, s.bytes = s.changes[:0], 0, 0
}

// clear also lets go of all but a few spare batches.
func (s *stepper) clear() {
	const kept = 8
	if s.recycle(); len(s.spare) > kept {
		s.spare = append([]*batch.Batch(nil), s.spare[:kept]...)
	}
}

func droppedError(object *catalog.Object) error {
	return sqlerr.New(sqlerr.UndefinedTable, "%s %q was dropped", object.Kind, object.Name)
}

// explainDuplicate gives a violated primary key or unique index PostgreSQL's message.
func explainDuplicate(err error, cat *catalog.Catalog, zone *time.Location) error {
	var duplicate *dataflow.DuplicateKeyError
	if !errors.As(err, &duplicate) {
		return err
	}
	owner := cat.ByID(catalog.ID(duplicate.Owner))
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", cmp.Or(owner.KeyName, owner.Name)).
		WithDetail("Key %s already exists.", describeKey(cat, owner, duplicate.Rows, zone))
}

// describeKey names the key of a relation or unique index, with its values in the first of rows.
func describeKey(cat *catalog.Catalog, owner *catalog.Object, rows *batch.Batch, zone *time.Location) string {
	relation := cmp.Or(cat.ByID(owner.On), owner)
	var names []string
	var key []types.Vector
	for _, column := range owner.Key {
		names, key = append(names, relation.Columns[column].Name), append(key, rows.Columns[column])
	}
	return "(" + strings.Join(names, ", ") + ")=(" + dataflow.DescribeValues(key, 0, zone) + ")"
}

// checkNotNull returns the first row of b that has NULL in a NOT NULL column, and its error.
func checkNotNull(table *catalog.Object, b *batch.Batch, zone *time.Location) (int, *sqlerr.Error) {
	first, violated := b.Len(), ""
	for i, column := range table.Columns {
		if v := &b.Columns[i]; column.NotNull && v.MayHaveNulls() {
			for row := 0; row < first; row++ {
				if v.IsNull(row) {
					first, violated = row, column.Name
				}
			}
		}
	}
	if first == b.Len() {
		return 0, nil
	}
	return first, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", violated, table.Name).
		WithDetail("Failing row contains (%s).", dataflow.DescribeValues(b.Columns, first, zone))
}
