package dataflow

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/aggregate"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/order"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// sessions keeps each key's rows by time, with summaries, and beside them the
// times at which sessions start. A change can move only the start at its own time
// and at the next, and revises only the sessions of those and of the time before.
// It costs O(log rows) however long they are.
type sessions struct {
	orderedGroups
	spec         *plan.Sessions
	rows, starts arrangement.Revision
	startSet     keySet
	totals       *aggregate.Summarizer
	// scratch has a vector for each output column.
	scratch []types.Vector
	// times lists the changed times and their neighbours.
	times [][]byte
	// until and nextOld are keys of times.
	until, nextOld []byte
	// result adds up the output for one key.
	result arrangement.Changes
}

// sessionBounds is the number of columns between a session's keys and its aggregates.
const sessionBounds = 3

func newSessionTotals(p *plan.Sessions) *aggregate.Summarizer {
	return &aggregate.Summarizer{Accumulator: aggregate.NewAccumulator(p.Aggregates, p.Input.Types()), Row: order.Row}
}

func newSessions(s *site, p *plan.Sessions) *sessions {
	input := p.Input.Types()
	o := &sessions{
		orderedGroups: newOrderedGroups(s, p.Keys, order.New([]plan.SortKey{{Column: p.Time}}, nil, len(input))),
		spec:          p, startSet: keySet{handle: s.open(s.node, 1)}, totals: newSessionTotals(p), scratch: batch.New(s.types).Columns,
	}
	o.handle.Summarizer = newSessionTotals(p)
	return o
}

func (s *sessions) flush() error {
	return s.reviseEach(&s.rows, func(key arrangement.Key, changes *arrangement.Changes, run *arrangement.Run) error {
		s.findTimes(changes, run)
		for _, time := range s.times {
			s.startSet.note(time, [2]bool{s.startsAt(&s.rows[0], time), s.startsAt(&s.rows[1], time)})
		}
		if err := s.startSet.revise(key, &s.starts); err != nil {
			return err
		}
		s.result.Reset()
		for _, when := range bothStates {
			if err := s.addSessions(when); err != nil {
				return err
			}
		}
		s.result.Sort()
		for i := range s.result.Len() {
			row, diff := s.result.At(i)
			if err := s.add(row, nil, diff); err != nil {
				return err
			}
		}
		return s.starts.Err()
	})
}

func (s *sessions) findTimes(changes *arrangement.Changes, run *arrangement.Run) {
	s.times = s.times[:0]
	old := &s.rows[arrangement.Before]
	var previous []byte
	for i := run.First; i < run.End; i++ {
		item, _ := changes.At(int(i))
		time := order.Leading(item)
		// A row that only carries on from the change before it, with no old row among them, has that one's session and neighbours.
		carriesOn := previous != nil && (len(s.nextOld) == 0 || bytes.Compare(time, s.nextOld) < 0) && !s.isAfter(time, previous)
		if previous = item; carriesOn {
			continue
		}
		s.nextOld = append(s.nextOld[:0], order.Leading(old.At(old.Below(time)))...)
		s.times = append(s.times, time)
		// A neighbour that only the new state has is itself a change.
		for _, rank := range [2]int64{old.Below(time) - 1, old.Through(time)} {
			if neighbour := old.At(rank); neighbour != nil {
				s.times = append(s.times, slices.Clone(order.Leading(neighbour)))
			}
		}
	}
	slices.SortFunc(s.times, bytes.Compare)
	s.times = slices.CompactFunc(s.times, bytes.Equal)
}

func (s *sessions) startsAt(rows *arrangement.Sequence, time []byte) bool {
	first := rows.Below(time)
	if !bytes.HasPrefix(rows.At(first), time) {
		return false
	}
	previous := rows.At(first - 1)
	return previous == nil || s.isAfter(time, previous)
}

// isAfter reports whether a time is too late for the session of an item.
func (s *sessions) isAfter(time, item []byte) bool {
	until := &s.scratch[len(s.keys)]
	until.Reset()
	batch.UnpackValue(until, batch.Field(order.Row(item), s.spec.Until))
	s.until = types.AppendKey(s.until[:0], until, 0)
	return bytes.Compare(time, s.until) >= 0
}

// addSessions adds to the result those sessions of one state that span any of the times.
func (s *sessions) addSessions(when arrangement.When) error {
	rows, starts, added := &s.rows[when], &s.starts[when], int64(-1)
	for _, time := range s.times {
		session := starts.Through(time) - 1
		if session <= added {
			continue
		}
		first, end := rows.Below(starts.At(session)), rows.Len()
		if next := starts.At(session + 1); next != nil {
			end = rows.Below(next)
		}
		if rows.Below(time) >= end {
			continue
		}
		added = session
		failure := s.summarize(rows, first, end)
		if err := cmp.Or(rows.Err, starts.Err); err != nil {
			return err
		}
		if failure == nil {
			s.result.Add(arrangement.Key{}, s.row, when.Sign())
		} else if err := s.fail(failure, when.Sign()); err != nil {
			return err
		}
	}
	return nil
}

// summarize sets s.row to the output for the session with the given ranks.
func (s *sessions) summarize(rows *arrangement.Sequence, first, end int64) (failure error) {
	s.row = s.row[:0]
	appendFields := func(rank int64, columns ...int) {
		for i, row := 0, order.Row(rows.At(rank)); i < len(columns) && rows.Err == nil; i++ {
			s.row = append(s.row, batch.Field(row, columns[i])...)
		}
	}
	appendFields(first, s.keys...)
	appendFields(first, s.spec.Time)
	appendFields(end-1, s.spec.Time, s.spec.Until)
	s.totals.Reset()
	rows.Fold(first, end, s.totals)
	for i := range s.spec.Aggregates {
		var err error
		s.row, err = s.totals.AppendResult(s.row, i, &s.scratch[len(s.keys)+sessionBounds+i])
		failure = cmp.Or(failure, err)
	}
	return failure
}
