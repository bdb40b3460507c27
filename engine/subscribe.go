package engine

import (
	"errors"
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
	plan  plan.Node
	env   *dataflow.Env
}

// newUnnamedID counts down, away from the ids of the catalog.
func (s *sequencer) newUnnamedID() catalog.ID {
	s.lastUnnamed--
	return s.lastUnnamed
}

func subscriptionColumns(s *planner.Subscribe) []types.Column {
	columns := []types.Column{{Name: "_time", Type: types.Of(types.Int8)}}
	if s.Progress {
		columns = append(columns, types.Column{Name: "_progress", Type: types.Of(types.Bool)})
	}
	return append(append(columns, types.Column{Name: "_diff", Type: types.Of(types.Int8)}), s.Columns...)
}

// subscription sends a relation's rows as of one epoch, then its changes.
type subscription struct {
	*execution
	*planner.Subscribe
	relation catalog.ID
	reader   *logReader
	// sent is the epoch up to which everything has been sent, and upTo the last to send.
	sent, upTo int64
	// attachedAt is an epoch at which the relation was no error.
	attachedAt int64
	rows       int64
	// out has the leading columns of its own, and borrows the rest.
	out, leading *batch.Batch
}

func (x *execution) runSubscribe(statement *planner.Subscribe) (string, error) {
	if t := x.transaction; t != nil && len(t.writes) > 0 {
		return "", sqlerr.Unsupported("SUBSCRIBE in a transaction that has written").WithHint("Commit first.")
	}
	columnTypes := types.ColumnTypes(x.Columns)
	s := &subscription{execution: x, Subscribe: statement, out: batch.New(columnTypes), leading: batch.New(columnTypes[:len(columnTypes)-len(statement.Columns)])}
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
	snapshot, since, err := s.attach(after, resumes)
	if err != nil {
		return err
	}
	defer s.detach()
	defer snapshot.Release()
	switch s.sent, s.attachedAt = snapshot.Epoch(), snapshot.Epoch(); {
	case resumes && after < since:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "time %d is older than what %q retains", after, s.Relation.Name).
			WithDetail("Its changes are kept after time %d.", since).WithHint("Subscribe without AFTER to start from a fresh snapshot.")
	case resumes:
		if err := readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, false, nil); err != nil {
			return err
		}
		s.sent = after
		snapshot.Release()
		if err := s.opened(); err != nil {
			return err
		}
	case s.upTo < s.sent:
		return sqlerr.New(sqlerr.InvalidParameterValue, "UP TO %d is in the past: the subscription would start at %d", s.upTo, s.sent).
			WithHint("Times are microseconds since 1970. To read past changes, add AFTER.")
	default:
		if err := s.sendSnapshot(snapshot); err != nil {
			return err
		}
	}
	return s.follow()
}

// attach takes a snapshot and a reader of the change log at one epoch.
func (s *subscription) attach(after int64, resumes bool) (snapshot *dataflow.Snapshot, since int64, err error) {
	e := s.engine
	defer s.guardMemory()()
	err = e.submit(s.ctx, func(ep *epoch) error {
		named := slices.Concat(s.reads.named, s.DependsOn)
		if !(readSet{catalog: s.catalog, named: named}).validIn(ep.catalog) {
			return s.stalePlanError(ep.catalog)
		}
		if err := ep.requireUnused(); err != nil {
			return err
		}
		if s.Relation != nil {
			s.relation = s.Relation.ID
			e.changeLogOf(s.relation, ep.time).setRetain(subscribedRetain)
		} else {
			s.relation = e.sequencer.newUnnamedID()
			if err := e.graph.AddView(s.ctx, plan.ID(s.relation), s.Plan, nil, s.env); err != nil {
				return err
			}
			e.sequencer.unnamed[s.relation] = unnamedView{reads: named, plan: s.Plan, env: s.env}
		}
		if !resumes {
			after = ep.time
		}
		s.reader, since = e.changeLogOf(s.relation, ep.time).newReader(after)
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

func (s *subscription) sendSnapshot(snapshot *dataflow.Snapshot) error {
	if !s.Snapshot {
		if err := readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, false, nil); err != nil {
			return err
		}
		snapshot.Release()
	}
	err := s.opened()
	if err == nil && s.Snapshot {
		err = readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, true, func(b *batch.Batch) error { return s.sendRows(s.sent, b) })
	}
	if snapshot.Release(); err != nil {
		return err
	}
	return s.sendProgress(s.sent)
}

func (s *subscription) follow() error {
	var heartbeat <-chan time.Time
	if s.Progress || s.upTo != math.MaxInt64 {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		heartbeat = ticker.C
	}
	for beat := false; ; {
		published := s.engine.epoch.Load()
		entries, grown, err := s.reader.read(s.sent)
		if errors.Is(err, errFellBehind) {
			err = errFellBehind.WithHint("Read faster, or subscribe again for a fresh snapshot.")
		}
		if err != nil {
			return err
		}
		if err := s.sendEntries(entries); err != nil {
			return err
		}
		if grown != nil || s.sent >= s.upTo {
			s.sent = max(s.sent, min(published, s.upTo))
			if (beat || s.sent >= s.upTo) && (len(entries) == 0 || entries[len(entries)-1].epoch != s.sent) {
				err = s.sendProgress(s.sent)
			}
		}
		if err == nil {
			err = s.client.Flush()
		}
		if err != nil || s.sent >= s.upTo {
			return err
		}
		s.reader.advance(s.sent)
		if beat = false; grown == nil {
			continue
		}
		if beat, err = s.await(grown, heartbeat); err != nil {
			return err
		}
	}
}

// await returns when there may be more to send, and says whether that is a heartbeat.
func (s *subscription) await(grown <-chan struct{}, heartbeat <-chan time.Time) (beat bool, err error) {
	var deadline <-chan time.Time
	if s.stream != nil {
		wait, until, err := s.stream.caughtUp(s.sent)
		if !wait {
			return false, err
		}
		if !until.IsZero() {
			deadline = time.After(time.Until(until))
		}
	}
	select {
	case <-s.ctx.Done():
		return false, s.ctx.Err()
	case <-heartbeat:
		return true, s.engine.tick(s.ctx, progressInterval/2)
	case <-grown:
	case <-deadline:
	}
	return false, nil
}

func (s *subscription) sendEntries(entries []logEntry) error {
	for _, entry := range entries {
		if entry.epoch > s.upTo {
			s.sent = max(s.sent, s.upTo)
			return nil
		}
		if entry.err != nil && entry.epoch > s.attachedAt {
			return entry.err
		}
		if entry.err != nil {
			// The error has healed since, in an entry that makes up for this one.
			s.sent = entry.epoch
			continue
		}
		for _, b := range entry.batches {
			if err := s.sendRows(entry.epoch, b); err != nil {
				return err
			}
		}
		s.sent = entry.epoch
		if err := s.sendProgress(s.sent); err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *subscription) sendRows(epoch int64, b *batch.Batch) error {
	s.leading.Reset()
	for _, diff := range b.Diffs {
		if s.Progress {
			s.leading.AppendValues(1, types.Value{Word: epoch}, types.Value{}, types.Value{Word: diff})
		} else {
			s.leading.AppendValues(1, types.Value{Word: epoch}, types.Value{Word: diff})
		}
	}
	copy(s.out.Columns[copy(s.out.Columns, s.leading.Columns):], b.Columns)
	s.out.Diffs = s.leading.Diffs
	s.rows += int64(b.Len())
	return s.client.Rows(s.out)
}

func (s *subscription) sendProgress(epoch int64) error {
	if !s.Progress {
		return nil
	}
	values := slices.Repeat([]types.Value{types.Null}, len(s.out.Columns))
	values[0], values[1] = types.Value{Word: epoch}, types.Value{Word: 1}
	row := batch.New(s.out.Types())
	row.AppendValues(1, values...)
	s.rows++
	return s.client.Rows(row)
}
