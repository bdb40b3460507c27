package engine

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

const (
	// subscribedRetain is how long a relation keeps changes once it has had a subscriber.
	subscribedRetain = time.Hour
	// progressInterval keeps progress rows well within a second of each other.
	progressInterval = 400 * time.Millisecond
)

// unnamedView is the view of a subscription to a query.
type unnamedView struct {
	reads []catalog.ID
	dataflow.Definition
	// statement and options plan it again. That must give the same columns, from the objects that it names now.
	statement Statement
	options   planner.Options
	columns   []types.Column
	names     []catalog.ID
}

// newUnnamedID counts down, away from the ids of the catalog.
func (s *sequencer) newUnnamedID() catalog.ID {
	s.lastUnnamed--
	return s.lastUnnamed
}

// subscription sends a relation's rows as of one epoch, then its changes.
type subscription struct {
	*execution
	*planner.Subscribe
	relation catalog.ID
	reader   *logReader
	permit   permit
	// sent is the epoch up to which everything has been sent, and upTo the last to send.
	sent, upTo int64
	// attachedAt is an epoch at which the relation was no error.
	attachedAt int64
	// after is the epoch up to which the client wants no changes.
	after int64
	rows  int64
	// keys is set with ENVELOPE UPSERT.
	keys   *keyCounts
	status *subscriberStatus
	// out has the leading columns of its own, and borrows the rest.
	out, leading *batch.Batch
}

func (x *execution) runSubscribe(statement *planner.Subscribe) (string, error) {
	if t := x.transaction; t != nil && len(t.effects()) > 0 {
		return "", sqlerr.Unsupported("SUBSCRIBE in a transaction that has written").WithHint("Commit first.")
	}
	columnTypes := types.ColumnTypes(x.Columns)
	s := &subscription{execution: x, Subscribe: statement, out: batch.New(columnTypes), leading: batch.New(columnTypes[:len(columnTypes)-len(statement.Columns)])}
	defer func() { s.keys.release() }()
	err := s.run()
	if x.Copy != nil {
		return countTag("COPY", s.rows), err
	}
	return countTag("SUBSCRIBE", s.rows), err
}

func (s *subscription) run() error {
	after, resumes, err := s.integer(s.After)
	if err != nil {
		return err
	}
	if s.After != nil && !resumes {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "AFTER must not be null").WithHint("Leave AFTER out to start with a snapshot.")
	}
	upTo, ends, err := s.integer(s.UpTo)
	if err != nil {
		return err
	}
	if s.upTo = upTo; !ends {
		s.upTo = math.MaxInt64
	}
	if err := s.awaitSources(); err != nil {
		return err
	}
	if s.Polled {
		return s.poll()
	}
	snapshot, since, err := s.attach(after, resumes)
	if err != nil {
		return err
	}
	defer s.detach()
	defer snapshot.Release()
	if err := s.checkPermit(); err != nil {
		return err
	}
	defer s.list()()
	switch s.sent, s.attachedAt = snapshot.Epoch(), snapshot.Epoch(); {
	case resumes && after < since:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "time %d is older than what %q retains", after, s.Relation.Name).
			WithDetail("Its changes are kept after time %d.", since).WithHint("Subscribe without AFTER to start from a fresh snapshot.")
	case resumes:
		if err := s.resume(snapshot, after); err != nil {
			return err
		}
	case s.upTo < s.sent:
		return s.endsBeforeStart().WithHint("Times are microseconds since 1970. To read past changes, add AFTER.")
	default:
		if err := s.sendSnapshot(snapshot); err != nil {
			return err
		}
	}
	return s.follow()
}

func (s *subscription) endsBeforeStart() *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "UP TO %d is in the past: the subscription would start at %d", s.upTo, s.sent)
}

// replanning returns the options under which the statement keeps its meaning.
func (s *subscription) replanning() planner.Options {
	return planner.Options{
		Zone: s.zone, SearchPath: s.searchPath, Role: s.userID(), Parameters: s.Parameters, Values: s.env.Parameters, DisabledRules: s.engine.options.Testing.DisabledRules,
	}
}

// attach takes a snapshot and a reader of the change log at one epoch.
func (s *subscription) attach(after int64, resumes bool) (snapshot *dataflow.Snapshot, since int64, err error) {
	e := s.engine
	defer s.guardMemory()()
	view := unnamedView{reads: slices.Concat(s.reads.named, s.DependsOn), statement: s.Statement, columns: s.Subscribe.Columns, names: s.DependsOn}
	view.options = s.replanning()
	checkPlan := func(ep *epoch) error {
		if !(readSet{catalog: s.catalog, named: view.reads}).validIn(ep.catalog) {
			return s.stalePlanError(ep.catalog)
		}
		return nil
	}
	var filled *backfill
	if s.Relation == nil {
		filled, err = s.backfill(nil, func(ep *epoch) ([]dataflow.Definition, error) {
			s.relation = e.sequencer.newUnnamedID()
			view.Definition = dataflow.Definition{ID: plan.ID(s.relation), Kind: dataflow.View, Plan: s.Plan, Env: s.env, Transient: true}
			return []dataflow.Definition{view.Definition}, checkPlan(ep)
		})
		defer filled.close()
		if err != nil {
			return nil, 0, err
		}
	}
	err = e.submit(s.ctx, func(ep *epoch) error {
		if err := cmp.Or(checkPlan(ep), ep.requireUnused()); err != nil {
			return err
		}
		if s.Relation != nil {
			s.relation = s.Relation.ID
			e.keepForSubscribers(ep, s.relation)
		} else if err := filled.adopt(s.execution); err != nil {
			return err
		} else {
			e.sequencer.unnamed[s.relation] = view
		}
		if !resumes {
			after = ep.time
		}
		s.reader, since = e.changeLogOf(s.relation, ep.time).newReader(after, false)
		ep.sealed = true
		ep.then(func() { snapshot = e.graph.Snapshot() })
		return nil
	})
	return snapshot, since, err
}

// stalePlanError has the statement planned again, unless its transaction holds on to the old catalog.
func (x *execution) stalePlanError(latest *catalog.Catalog) error {
	if t := x.transaction; t != nil && t.snapshot != nil && catalogOf(t.snapshot) != latest {
		return errConflict.WithDetail("A relation has been dropped or altered since this transaction began.")
	}
	return errStalePlan
}

func (s *subscription) detach() {
	s.reader.close()
	if s.Relation != nil {
		return
	}
	e := s.engine
	// This fails only when the engine has stopped, and the view is gone with it.
	_ = e.submit(e.ctx, func(ep *epoch) error {
		if err := ep.requireUnused(); err != nil {
			return err
		}
		e.dropUnnamed(s.relation, ErrClosed)
		ep.used = true
		return nil
	})
}
