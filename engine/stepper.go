package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// stepper decodes records into the changes of one step.
type stepper struct {
	changes     []dataflow.Change
	rows, bytes int
	// alone says that they are the first of their epoch, which can then be rolled back.
	alone bool
	// retracted counts the rows that keys have found, over all the steps of some change sets.
	retracted int64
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
	byKey := batch.RecordWidth(record) < width && hasNarrowKey(relation)
	if byKey {
		width = len(relation.Key)
	}
	b.Columns = slices.Grow(b.Columns[:cap(b.Columns)], max(width-cap(b.Columns), 0))[:width]
	for i := range b.Columns {
		if b.Columns[i].Type = relation.Columns[i].Type; byKey {
			b.Columns[i].Type = relation.Columns[relation.Key[i]].Type
		}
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
	id, byKey := plan.ID(relation.ID), len(b.Columns) < len(relation.Columns)
	if last := len(s.changes) - 1; last >= 0 && s.changes[last].Input == id && s.changes[last].ByKey == byKey && s.changes[last].Unread == nil {
		s.changes[last].Batches = append(s.changes[last].Batches, b)
	} else {
		s.changes = append(s.changes, dataflow.Change{Input: id, Batches: []*batch.Batch{b}, ByKey: byKey})
	}
	s.rows += b.Len()
}

// takesKeys reports whether the step has nothing that keys of a relation would have to see.
func (s *stepper) takesKeys(relation *catalog.Object) bool {
	return len(s.changes) == 0 || len(s.changes) == 1 && s.changes[0].ByKey && s.changes[0].Input == plan.ID(relation.ID)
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
