package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/catalog"
)

// maxRescanning is how long a commit may hold up other writers in order to repeat the queries that scan.
const maxRescanning = 100 * time.Millisecond

// effects returns the writes and definitions that have not been undone.
func (t *transaction) effects() (effects []repeatable) {
	for _, a := range t.history {
		switch done := a.repeatable.(type) {
		case *pastWrite, *catalogChange:
			if !a.undone {
				effects = append(effects, done)
			}
		}
	}
	return effects
}

// setsOf returns the changes of effects that are all writes.
func setsOf(effects []repeatable) (sets []*changeSet) {
	for _, w := range effects {
		sets = append(sets, w.(*pastWrite).sets...)
	}
	return sets
}

func changesRows(effect repeatable) bool {
	if w, ok := effect.(*pastWrite); ok {
		return w.rows > 0 || w.truncates
	}
	c := effect.(*catalogChange)
	return c.Fill != nil || c.Reshape != nil || slices.ContainsFunc(c.dropped, (*catalog.Object).IsInput)
}

func defines(effect repeatable) bool {
	_, ok := effect.(*catalogChange)
	return ok
}

// commit makes a transaction take effect as if it had all run now: see history.go.
// One that changes no rows has its queries count as of its snapshot, and so cannot
// conflict over them. Keys and foreign keys are checked against the present rows.
func (x *execution) commit(t *transaction) error {
	effects := t.effects()
	writes, redefines := slices.ContainsFunc(effects, changesRows), slices.ContainsFunc(effects, defines)
	if !writes && !redefines {
		return nil
	}
	if !redefines {
		if err := x.commitAhead(effects); !errors.Is(err, errNoHeadStart) {
			return err
		}
	}
	if err := x.catchUpFork(); err != nil {
		return err
	}
	e, began := x.engine, t.snapshot.Epoch()
	changed := func(inputs []*catalog.Object) bool { return e.changedSince(began, inputs) }
	var defined *redefinition
	err := x.submit(func(ep *epoch) error {
		if redefines && ep.used {
			return errNeedsNewEpoch
		}
		if err := x.counting.checkPrivate(); err != nil {
			return err
		}
		if ep.catalog != catalogOf(t.snapshot) || slices.ContainsFunc(t.history, func(a *action) bool { return changed(a.dependsOn()) }) {
			r := &rerun{execution: x, workspace: workspace{e.graph.Fork(), ep.catalog}, history: t.history, changed: changed, scanning: maxRescanning, trustsReads: !writes}
			if err := r.run(); err != nil {
				return err
			}
		}
		if redefines {
			defined = x.newRedefinition(ep)
			return defined.apply(effects)
		}
		err := x.applyChecked(ep, setsOf(effects))
		if err == nil {
			e.sequences.adopt(ep, x.counting.private)
		}
		return err
	})
	if err == nil && defined != nil {
		defined.afterCommit()
	}
	return err
}

// advance moves a transaction to the latest snapshot, if all that it has shown holds there.
// Otherwise not even a savepoint can mend it.
func (x *execution) advance() error {
	if err := x.catchUpFork(); err != nil {
		return err
	}
	t, snapshot := x.transaction, x.engine.graph.Snapshot()
	t.snapshot.Release()
	const patience = time.Hour
	r := &rerun{
		execution: x, workspace: workspace{snapshot.Fork(), catalogOf(snapshot)}, history: t.history,
		changed: func(inputs []*catalog.Object) bool { return len(inputs) > 0 }, scanning: patience,
	}
	err := r.run()
	if t.snapshot, t.workspace = snapshot, r.workspace; err != nil {
		t.savepoints = nil
	}
	return err
}
