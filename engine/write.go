package engine

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// write is INSERT, UPDATE or DELETE. Each of its rows has a row of the table to
// retract, a row to insert, or the one and then the other.
type write struct {
	table             *catalog.Object
	rows              plan.Node
	retracts, inserts bool
	// retractsFirst holds every insertion back until the last retraction, since
	// a row may take the key that another gives up.
	retractsFirst bool
}

func insertion(s *planner.Insert) write { return write{table: s.Table, rows: s.Rows, inserts: true} }
func deletion(s *planner.Delete) write  { return write{table: s.Table, rows: s.Rows, retracts: true} }

func update(s *planner.Update) write {
	return write{table: s.Table, rows: s.Rows, retracts: true, inserts: true, retractsFirst: s.ChangesKey}
}

// computed is what a write does to one state.
type computed struct {
	sets []*changeSet
	rows int64
}

// compute replaces result with the effect of w on what reader holds.
func (x *execution) compute(w write, reader dataflow.Reader, result *computed) error {
	closeAll(result.sets)
	*result = computed{sets: []*changeSet{x.engine.newChangeSet(w.table)}}
	if w.retractsFirst {
		result.sets = append(result.sets, x.engine.newChangeSet(w.table))
	}
	width := len(w.table.Columns)
	return reader.Query(x.ctx, x.query(w.rows), func(b *batch.Batch) error {
		for _, copies := range b.Diffs {
			result.rows += copies
		}
		if w.retracts {
			if err := result.sets[0].add(&batch.Batch{Columns: b.Columns[:width], Diffs: negate(b.Diffs)}); err != nil {
				return err
			}
		}
		if !w.inserts {
			return nil
		}
		inserted := &batch.Batch{Columns: b.Columns[len(b.Columns)-width:], Diffs: b.Diffs}
		if _, err := checkNotNull(w.table, inserted, x.env.Zone); err != nil {
			return err
		}
		return result.sets[len(result.sets)-1].add(inserted)
	})
}

// runWrite computes a write on a snapshot, where it holds nobody up, and again
// in the sequencer if what it read has changed since. One that reads only by
// key is cheap enough to go straight there. So a statement never conflicts.
func (x *execution) runWrite(verb string, w write) (string, error) {
	if err := x.checkWritable(verb); err != nil {
		return "", err
	}
	var result computed
	defer func() { closeAll(result.sets) }()
	reader, readAt, release, err := x.open()
	if err != nil {
		return "", err
	}
	byKey := x.transaction == nil && !x.reads.scans && len(x.reads.named) > 0
	if !byKey {
		err = sqlerr.Guard(func() error { return x.compute(w, reader, &result) })
	}
	release()
	if err != nil {
		return "", err
	}
	if x.transaction != nil {
		err = x.addToTransaction(w, &result)
		return countTag(verb, result.rows), err
	}
	e := x.engine
	err = e.submit(x.ctx, func(ep *epoch) error {
		if !x.reads.validIn(ep.catalog) || ep.catalog.ByID(w.table.ID) == nil {
			return errStalePlan
		}
		if byKey || e.changedSince(readAt, x.reads.inputs) {
			if err := x.compute(w, e.graph, &result); err != nil {
				return err
			}
		}
		return e.apply(x.ctx, ep, x.env.Zone, result.sets...)
	})
	return countTag(verb, result.rows), err
}

// changedSince reports, in the sequencer, whether any of inputs changed after an epoch.
func (e *Engine) changedSince(at int64, inputs []*catalog.Object) bool {
	return slices.ContainsFunc(inputs, func(input *catalog.Object) bool { return e.sequencer.changedAt[input.ID] > at })
}

func negate(diffs []int64) []int64 {
	negated := make([]int64, len(diffs))
	for i, diff := range diffs {
		negated[i] = -diff
	}
	return negated
}
