package dataflow

import (
	"errors"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// A view fails as a whole, and alone, if one of its operators gives too many rows in
// an epoch or finds its state broken. Its operators then get no more input, and
// reading it, or anything built on it, gives the reason.

// Unless a view has a limit of its own, an operator may give in one epoch baseWork rows, and more
// for each row that the inputs under the view hold and for each change in the epoch.
const (
	baseWork      = 10_000_000
	workPerRow    = 10
	workPerChange = 100
)

// health is shared by the nodes that serve one view alone.
type health struct {
	view plan.ID
	// workLimit is zero for the default.
	workLimit int64
	inputs    []*node
	failure   atomic.Pointer[failure]
}

type failure struct {
	err *sqlerr.Error
	// version is the first that sees it.
	version uint64
}

// failureAt returns why a view has failed as of a version, or nil. So does a nil health.
func (h *health) failureAt(version uint64) *sqlerr.Error {
	if h != nil {
		if f := h.failure.Load(); f != nil && f.version <= version {
			return f.err
		}
	}
	return nil
}

// viewFault is the error of a step that can go on without a view.
type viewFault struct {
	health *health
	err    *sqlerr.Error
}

func (f *viewFault) Error() string { return f.err.Error() }

// epochWork is what the live run knows of the open epoch, to tell how much work it may take.
type epochWork struct {
	// number is zero for a run without limits, and changes with each epoch.
	number  int64
	changes int64
	lifted  bool
}

func (w *epochWork) restart() { w.number, w.changes = w.number+1, 0 }

// LimitWork says whether views fail for too much work, as they do at first.
func (g *Graph) LimitWork(limited bool) { g.live.work.lifted = !limited }

// countWork adds rows to what an operator has given in the epoch.
func (s *site) countWork(rows int) error {
	work := &s.run.work
	if s.workIn.Load() != work.number {
		s.worked.Store(0)
		s.workIn.Store(work.number)
	}
	limit := s.health.workLimit
	if limit == 0 {
		limit = baseWork
	}
	if s.worked.Add(int64(rows)) <= limit/int64(len(s.sites)) || work.lifted {
		return nil
	}
	if s.health.workLimit == 0 {
		limit += workPerChange * work.changes
		for _, input := range s.health.inputs {
			limit += workPerRow * input.rowCount
		}
	}
	total := int64(0)
	for _, other := range s.sites {
		if other.workIn.Load() == work.number {
			total += other.worked.Load()
		}
	}
	if total <= limit {
		return nil
	}
	return &viewFault{s.health, sqlerr.New(sqlerr.ProgramLimitExceeded, "the view has failed, because its %s gave more than %d rows in one epoch", s.kind, limit).
		WithHint("Check that every join has a condition, and correct it with CREATE OR REPLACE. If that much work is meant, replace the view WITH (work_limit = rows).")}
}

// blame makes it a view's fault if one of its operators has found its state broken.
func (in *instance) blame(err error) error {
	if err == nil {
		return nil
	}
	cause, ok := errors.AsType[*sqlerr.Error](err)
	if !ok || in.health == nil || in.run.work.number == 0 || cause.Code != sqlerr.InternalError && cause.Code != sqlerr.DataCorrupted {
		return err
	}
	return &viewFault{in.health, sqlerr.New(cause.Code, "the view has failed in its %s: %s", in.kind, cause.Message).
		WithHint("REFRESH MATERIALIZED VIEW computes it again.")}
}

func (g *Graph) fail(fault *viewFault) {
	fault.health.failure.Store(&failure{fault.err, g.clock.Step})
	g.failed = append(g.failed, fault.health)
	g.mute(fault.health, true)
	g.watches.touchAll()
}

func (g *Graph) mute(h *health, muted bool) {
	for n, in := range g.live.instances {
		if n.health == h {
			in.muted = muted
		}
	}
}

// heal takes back all but the first so many failures of the open epoch.
func (g *Graph) heal(keep int) {
	for _, h := range g.failed[keep:] {
		h.failure.Store(nil)
		g.mute(h, false)
	}
	g.failed = g.failed[:keep]
}

// Failures returns the views that have failed in the open epoch. A replay of it might not fail them again.
func (g *Graph) Failures() (failures []*ViewError) {
	for _, h := range g.failed {
		failures = append(failures, &ViewError{View: h.view, Err: h.failure.Load().err})
	}
	return failures
}

// HasFailed reports whether a view has failed as a whole.
func (s *Snapshot) HasFailed(id plan.ID) bool {
	r := s.topology.relations[id]
	return r != nil && r.rows.health.failureAt(s.pin.Version) != nil
}
