package engine

import (
	"hash/maphash"
	"slices"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// write is a statement that changes tables, and can be computed on any state.
type write struct {
	verb string
	plan *planner.Write
	// produce finds the statement's changes, and tells them to a writer.
	produce func(*writer) error
	// drafted says that the statement reads its own changes.
	drafted bool
	// retractsFirst holds every insertion back until the last retraction, since
	// a row may take the key that another gives up.
	retractsFirst bool
	// onlyDeletes says that the rows which its plan gives are deleted, and serve nothing else.
	onlyDeletes bool
	// truncates says that the statement reports no count of rows.
	truncates bool
	restarts  []*catalog.Object
	// unchecked says that foreign keys were off when the statement ran.
	unchecked bool
	// commitsAlone says that it is in no transaction.
	commitsAlone bool
}

// computed is what a write does to one state.
type computed struct {
	sets []*changeSet
	rows int64
	// returned has the rows of RETURNING, and digest stands for them in any order.
	returned []*batch.Batch
	digest   uint64
	tape     *dataflow.Tape
}

// writer is one computation of a write.
type writer struct {
	*execution
	write
	reader dataflow.Reader
	result *computed
	checks map[catalog.ID]*rowCheck
	// Changes go to drafts if the write is drafted, and else straight to these sets.
	retracted, inserted *changeSet
	drafts              []*draft
	// unanswered has the changes that foreign keys have yet to act on.
	unanswered []rowChange
}

func (x *execution) newChangeSet(table *catalog.Object) *changeSet {
	set := x.engine.newChangeSet(table)
	set.unchecked = x.ignoresForeignKeys
	return set
}

func (w *writer) newSet(table *catalog.Object) *changeSet {
	set := w.engine.newChangeSet(table)
	if w.commitsAlone {
		set.mayHold(w.engine.shares)
	}
	set.unchecked, w.result.sets = w.unchecked, append(w.result.sets, set)
	return set
}

// compute replaces result with the effect of a write on what reader holds.
func (x *execution) compute(statement write, reader dataflow.Reader, result *computed) error {
	closeAll(result.sets)
	*result = computed{tape: result.tape.Rewound()}
	x.env.Tape = result.tape
	defer func() { x.env.Tape = nil }()
	w := &writer{execution: x, write: statement, reader: reader, result: result}
	if w.drafted = w.drafted || len(w.plan.Reactions) > 0; !w.drafted && !w.truncates {
		w.retracted = w.newSet(w.plan.Table)
		if w.inserted = w.retracted; w.retractsFirst {
			w.inserted = w.newSet(w.plan.Table)
		}
	}
	err := w.produce(w)
	if err == nil {
		err = w.cascade()
	}
	for i := 0; i < len(w.drafts) && err == nil; i++ {
		err = w.drafts[i].changeSet()
	}
	return err
}

func (w *writer) check(table *catalog.Object, rows *batch.Batch) error {
	if w.checks == nil {
		w.checks = map[catalog.ID]*rowCheck{}
	}
	if w.checks[table.ID] == nil {
		w.checks[table.ID] = newRowCheck(table, w.plan.Checks[table.ID], w.env)
	}
	return w.checks[table.ID].test(rows)
}

// change is lent rows that are deleted or replaced or, unless the write is drafted, inserted.
func (w *writer) change(c rowChange) error {
	if c.after != nil {
		if err := w.check(c.table, c.after); err != nil {
			return err
		}
	}
	if !w.drafted {
		if c.before != nil {
			if err := w.retracted.add(c.before.Negated()); err != nil || c.after == nil {
				return err
			}
		}
		return w.inserted.add(c.after)
	}
	if c.before.Len() == 0 {
		return nil
	}
	d := w.draftOf(c.table)
	if d.add(c.before.Negated()); c.after != nil {
		d.add(c.after)
		c.after = c.after.Clone()
	}
	if len(w.plan.Reactions) > 0 {
		w.unanswered = append(w.unanswered, rowChange{c.table, c.before.Clone(), c.after})
	}
	return nil
}

var digestSeed = maphash.MakeSeed()

// give is lent rows of RETURNING.
func (w *writer) give(b *batch.Batch) error {
	w.result.returned = append(w.result.returned, b.Clone())
	for row, copies := range b.Diffs {
		w.result.digest += uint64(copies) * maphash.String(digestSeed, pack(b, row))
	}
	return nil
}

// runWrite computes a write on a snapshot, where it holds nobody up, and again
// in the sequencer if what it read has changed since. One that reads only by
// key is cheap enough to go straight there. So a statement never conflicts.
func (x *execution) runWrite(w write) (string, error) {
	if err := x.checkWritable(w.verb); err != nil {
		return "", err
	}
	w.unchecked, w.commitsAlone = x.ignoresForeignKeys, x.transaction == nil
	var result computed
	defer func() { closeAll(result.sets) }()
	reader, readAt, release, err := x.open()
	if err != nil {
		return "", err
	}
	if x.transaction != nil {
		if rows, done := x.deleteAhead(w); done {
			release()
			return countTag(w.verb, rows), nil
		}
		if err := x.catchUpFork(); err != nil {
			release()
			return "", err
		}
	}
	byKey := x.transaction == nil && !x.reads.scans && len(x.reads.named) > 0 && !x.callsServices()
	if !byKey {
		err = sqlerr.Guard(func() error { return x.compute(w, reader, &result) })
	}
	switch release(); {
	case x.transaction != nil:
		err = x.addToTransaction(w, &result, err)
	case err == nil:
		err = x.submit(func(ep *epoch) error {
			return x.commitWrite(ep, w, &result, byKey || x.engine.changedSince(readAt, x.reads.inputs))
		})
	}
	for i := 0; i < len(result.returned) && err == nil; i++ {
		err = x.client.Rows(result.returned[i])
	}
	return countTag(w.verb, result.rows), err
}

func (x *execution) commitWrite(ep *epoch, w write, result *computed, outdated bool) error {
	e := x.engine
	if !x.reads.validIn(ep.catalog) {
		return errStalePlan
	}
	if outdated {
		if done, err := x.deleteByKey(ep, w, result); done || err != nil {
			return err
		}
		if err := x.compute(w, e.graph, result); err != nil {
			return err
		}
	}
	if err := x.applyChecked(ep, result.sets); err != nil {
		return err
	}
	for _, sequence := range w.restarts {
		e.sequences.adopt(ep, map[catalog.ID]*counter{sequence.ID: {Value: sequence.Counting.Start}})
	}
	return nil
}

// changedSince reports, in the sequencer, whether any of inputs changed after an epoch.
func (e *Engine) changedSince(at int64, inputs []*catalog.Object) bool {
	return slices.ContainsFunc(inputs, func(input *catalog.Object) bool { return e.sequencer.changedAt[input.ID] > at })
}
