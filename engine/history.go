package engine

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A transaction keeps a history of what its statements did and showed. To move
// it to a later state, as COMMIT does, those whose inputs have changed are run
// again there. If the client would have seen the same, the transaction is as good
// as one that ran on that state. So conflicts are over values, not locations.

// action is a statement in a transaction's history.
type action struct {
	repeatable
	// before is the transaction's state just before it.
	before point
	// undone says that it has been rolled back. What it showed must still hold.
	undone bool
}

// repeatable is a *pastRead, a *pastWrite, a *catalogChange or a rewind.
type repeatable interface {
	// dependsOn lists the tables and sources whose rows decide what it does.
	dependsOn() []*catalog.Object
	// repeat brings r's state past it, and fails if it would have gone otherwise there.
	repeat(r *rerun) error
}

// workspace is a state with a transaction's changes and definitions on top.
type workspace struct {
	fork    *dataflow.Fork
	catalog *catalog.Catalog
}

type point struct {
	mark    dataflow.Mark
	catalog *catalog.Catalog
}

func (w *workspace) point() point { return point{w.fork.Mark(), w.catalog} }

func (w *workspace) rollBack(ctx context.Context, to point) {
	w.fork.RollBack(ctx, to.mark)
	w.catalog = to.catalog
}

var errConflict = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update").
	WithDetail("Something that this transaction has seen has changed since it began.").
	WithHint("The transaction might succeed if retried.")

var errRedefined = errConflict.WithDetail("Something that this transaction uses has been dropped or altered since it began.")

// rerun is one pass of a history over another state.
type rerun struct {
	*execution
	workspace
	history []*action
	// changed reports whether any of some inputs may differ from what the transaction read.
	changed func([]*catalog.Object) bool
	// redone lists the tables that may have been written differently in this pass.
	redone []catalog.ID
	// scanning is the time left for queries that scan.
	scanning time.Duration
	// trustsReads passes over the queries.
	trustsReads bool
}

func (r *rerun) run() error {
	for _, a := range r.history {
		a.before = r.point()
		if err := sqlerr.Guard(func() error { return a.repeat(r) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *rerun) outdates(a repeatable) bool {
	inputs := a.dependsOn()
	return r.changed(inputs) || slices.ContainsFunc(inputs, func(input *catalog.Object) bool { return slices.Contains(r.redone, input.ID) })
}

// past is a statement as it was run.
type past struct {
	prepared Prepared
	env      *dataflow.Env
	// failure is the SQLSTATE with which the data made it fail, if it did.
	failure sqlerr.Code
}

func (x *execution) past() past { return past{prepared: *x.Prepared, env: x.env} }

func (p *past) dependsOn() []*catalog.Object { return p.prepared.reads.inputs }

// under returns an execution of the statement on behalf of another.
func (p *past) under(x *execution) *execution {
	return &execution{Session: x.Session, Prepared: &p.prepared, ctx: x.ctx, env: p.env}
}

// dataFailure returns the SQLSTATE of an error that comes of the rows, and nothing for any other.
func dataFailure(err error) sqlerr.Code {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && slices.Contains([]string{"21", "22", "23"}, string(e.Code[:2])) {
		return e.Code
	}
	return ""
}

// check compares how a statement has ended now with how it did before.
func (p *past) check(err error, sameResult bool) error {
	switch failure := dataFailure(err); {
	case failure == "" && err != nil:
		return err
	case failure != p.failure || !sameResult:
		return errConflict
	}
	return nil
}

// rewind is ROLLBACK TO SAVEPOINT, as the position of the first action that it undid.
type rewind int

func (rewind) dependsOn() []*catalog.Object { return nil }

func (to rewind) repeat(r *rerun) error {
	r.rollBack(r.ctx, r.history[to].before)
	return nil
}

// pastRead is a query, with a digest of the rows that its client has been given so far.
type pastRead struct {
	past
	shown digest
	// complete says that the client has had them all.
	complete bool
}

// recordRead adds a query to the history of its transaction, if any, and has its window tell of the rows.
func (x *execution) recordRead(w *window) *pastRead {
	t := x.transaction
	if t == nil || len(x.reads.inputs) == 0 {
		return nil
	}
	read, take := &pastRead{past: x.past()}, w.take
	w.take = func(b *batch.Batch) error {
		read.shown.add(b)
		return take(b)
	}
	t.history = append(t.history, &action{repeatable: read, before: t.point()})
	return read
}

// maxDigestRows is the largest result that a transaction can check. Past it, any change of an input is a conflict.
const maxDigestRows = 10_000

// digest stands for rows in their order.
type digest struct {
	rows int64
	sum  uint64
}

func (d *digest) add(b *batch.Batch) {
	const multiplier = 0x9e3779b97f4a7c15
	if d.rows += countRows(b); d.rows > maxDigestRows {
		return
	}
	var packed []byte
	for row, copies := range b.Diffs {
		packed = batch.PackRow(packed[:0], b.Columns, row)
		for hash := maphash.Bytes(digestSeed, packed); copies > 0; copies-- {
			d.sum = d.sum*multiplier + hash
		}
	}
}

func (p *pastRead) repeat(r *rerun) error {
	if r.trustsReads || p.shown.rows == 0 && !p.complete && p.failure == "" {
		return nil
	}
	reads := &p.prepared.reads
	if !reads.validIn(r.catalog) {
		return errRedefined
	}
	if !r.outdates(p) {
		return nil
	}
	if reads.volatile || p.shown.rows > maxDigestRows {
		return errConflict.WithDetail("%s has changed since a query that cannot be repeated read it.", r.describeChanged(p))
	}
	x := p.under(r.execution)
	if reads.scans {
		ctx, cancel := context.WithTimeout(x.ctx, r.scanning)
		defer cancel()
		defer func(began time.Time) { r.scanning -= time.Since(began) }(time.Now())
		x.ctx = ctx
	}
	var again digest
	q := p.prepared.planned.(*planner.Query)
	w, err := x.newWindow(q, func(b *batch.Batch) error {
		if again.add(b); again.rows > p.shown.rows {
			return errConflict
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !p.complete && p.failure == "" {
		w.remaining = min(w.remaining, p.shown.rows)
	}
	if err = x.fillWindow(w, q, r.fork); x.ctx.Err() != nil && r.ctx.Err() == nil {
		return errConflict.WithDetail("%s has changed since a long query read it.", r.describeChanged(p))
	}
	return p.check(err, again == p.shown)
}

func (r *rerun) describeChanged(a repeatable) string {
	inputs := a.dependsOn()
	input := inputs[max(slices.IndexFunc(inputs, func(input *catalog.Object) bool { return r.changed([]*catalog.Object{input}) }), 0)]
	return strings.ToUpper(string(input.Kind[:1])) + string(input.Kind[1:]) + ` "` + input.Name + `"`
}

// pastWrite is a statement that changed tables, or failed to.
type pastWrite struct {
	past
	write
	computed
	// changes has its sets as the fork takes them.
	changes []dataflow.Change
}

// dependsOn has, for a write that failed, the tables whose keys can have stopped it too.
func (w *pastWrite) dependsOn() []*catalog.Object {
	reads := &w.prepared.reads
	if w.failure == "" {
		return reads.inputs
	}
	ids := slices.Clone(reads.written)
	for _, table := range reads.written {
		for _, key := range slices.Concat(reads.catalog.ForeignKeys(table), reads.catalog.Referrers(table)) {
			ids = append(ids, key.ID)
		}
	}
	return slices.Concat(reads.inputs, reads.catalog.Upstream(ids...))
}

func (w *pastWrite) repeat(r *rerun) error {
	if !w.prepared.reads.validIn(r.catalog) {
		return errRedefined
	}
	if r.outdates(w) {
		x, reported := w.under(r.execution), w.computed
		err := x.compute(w.write, r.fork, &w.computed)
		if err == nil {
			w.changes, err = decodeAll(w.sets)
		}
		if w.failure != "" {
			if err == nil {
				err = x.stepChecked(&r.workspace, w)
			}
			return w.check(err, true)
		}
		if err := w.check(err, (w.rows == reported.rows || w.truncates) && w.digest == reported.digest); err != nil {
			return err
		}
		r.redone = append(r.redone, w.prepared.reads.written...)
	}
	if w.failure == "" {
		r.fork.Defer(w.changes...)
	}
	return nil
}

// addToTransaction steps what a write has computed over the transaction's fork,
// unless computing it failed, and takes its change sets.
func (x *execution) addToTransaction(statement write, result *computed, err error) error {
	t, w := x.transaction, &pastWrite{past: x.past(), write: statement, computed: *result}
	before := t.point()
	if err == nil {
		w.changes, err = decodeAll(w.sets)
	}
	if err == nil {
		err = x.stepChecked(&t.workspace, w)
	}
	if w.failure = dataFailure(err); err == nil || w.failure != "" && w.produce != nil {
		w.returned, result.sets = nil, nil
		t.history = append(t.history, &action{repeatable: w, before: before, undone: err != nil})
	}
	return err
}

// stepChecked adds a write's changes to a workspace if they keep to its keys and immediate foreign keys.
func (x *execution) stepChecked(to *workspace, w *pastWrite) error {
	if len(w.changes) == 0 {
		return nil
	}
	before := to.point()
	if err := to.fork.Step(x.ctx, w.changes...); err != nil {
		return explainDuplicate(err, x.catalog, x.env.Zone)
	}
	err := referenceCheck{execution: x, catalog: x.catalog, reader: to.fork, applied: true, skips: x.transaction.defers}.run(w.sets)
	if err != nil {
		to.rollBack(x.ctx, before)
	}
	return err
}
