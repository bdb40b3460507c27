package logical

import "github.com/freshet-db/freshet/dataflow/plan"

// EventTime is what is known of a column of dates or timestamps. Lengths are in
// microseconds, and a date counts as its midnight.
type EventTime struct {
	// Origin stands for a value of each row, which the column exceeds by at least Low and
	// at most High. The columns of one origin are NULL together.
	Origin    int
	Low, High int64
	// Frontier, if not empty, has marks such that in every change still to come the
	// column is NULL, or at or after the least of them.
	Frontier []plan.Mark
}

// Timed is the Bound of a relation of whose columns something is known, by position.
type Timed interface {
	EventTimes() map[int]EventTime
}

// Stream is the Bound of a source that is expected never to end.
type Stream struct {
	Source plan.ID
	// TimeColumn is the position of the column that has a watermark, or negative.
	TimeColumn int
	// Unstored says that the source keeps no rows.
	Unstored bool
}

// EventTimes implements Timed.
func (s *Stream) EventTimes() map[int]EventTime {
	if s.TimeColumn < 0 {
		return nil
	}
	return map[int]EventTime{s.TimeColumn: {Frontier: []plan.Mark{{Relation: s.Source}}}}
}
