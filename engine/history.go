package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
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
	// position is that of the action at hand.
	position int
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
	for i, a := range r.history {
		r.position, a.before = i, r.point()
		if err := sqlerr.Guard(func() error { return a.repeat(r) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *rerun) outdates(inputs []*catalog.Object) bool {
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
