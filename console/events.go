package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// The positions of a subscription's columns.
const (
	timeColumn = iota
	progressColumn
	changeColumn
	firstOwnColumn
)

// sendAt is how much of a large event is held before it is sent on.
const sendAt = 256 << 10

var errClientGone = sqlerr.New(sqlerr.ConnectionFailure, "the client has gone, or stopped reading")

// eventStream is the engine.Client that writes a subscription as server-sent events. An epoch
// is one event, and a reader discards an event that does not end, so none sees part of an epoch.
type eventStream struct {
	plainClient
	w       http.ResponseWriter
	session *engine.Session
	format  valueFormat
	// snapshot says that the next event with a time is the snapshot.
	snapshot bool
	hasIDs   bool
	// opened says that the status has been sent.
	opened bool
	out    []byte
	// changes counts those of the unfinished event, which begins at start in out, or before it if that is negative.
	changes, start int
	// notices wait for the end of an unfinished event.
	notices []noticeBody
}

func (s *eventStream) expect(subscription engine.EpochSubscription) {
	// Without ids, a browser that reconnects to a query gets a fresh snapshot. If the query
	// has none it would miss changes, so there are ids, which have it refused.
	s.snapshot, s.hasIDs = subscription.Snapshot, subscription.Resumable || !subscription.Snapshot
	s.add("columns", map[string]any{"columns": describeColumns(subscription.Columns[firstOwnColumn:])})
}

func (s *eventStream) add(name string, body any) {
	data, _ := json.Marshal(body) // Bodies have only strings and integers.
	s.out = fmt.Appendf(s.out, "event: %s\ndata: %s\n\n", name, data)
}

// Rows implements engine.Client.
func (s *eventStream) Rows(b *batch.Batch) error {
	for row := range b.Diffs {
		if epoch := b.Columns[timeColumn].Words[row]; b.Columns[progressColumn].Words[row] != 0 {
			s.endEpoch(epoch)
		} else {
			s.addChange(epoch, b, row)
		}
		if len(s.out) >= sendAt {
			if err := s.Flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *eventStream) beginEpoch(epoch int64) {
	name := "changes"
	if s.snapshot {
		name = "snapshot"
	}
	s.start = len(s.out)
	s.out = fmt.Appendf(s.out, "event: %s\ndata: {\"time\":\"%d\",\"changes\":[", name, epoch)
}

func (s *eventStream) addChange(epoch int64, b *batch.Batch, row int) {
	if s.changes++; s.changes == 1 {
		s.beginEpoch(epoch)
	} else {
		s.out = append(s.out, ',')
	}
	if change := &b.Columns[changeColumn]; change.Type.Kind == types.Int8 {
		s.out = strconv.AppendInt(append(s.out, `{"diff":`...), change.Words[row], 10)
	} else {
		s.out = types.AppendJSONString(append(s.out, `{"op":`...), change.Bytes(row))
	}
	s.out = append(s.format.appendRow(append(s.out, `,"row":`...), b.Columns[firstOwnColumn:], row, s.session.Zone()), '}')
}

func (s *eventStream) endEpoch(epoch int64) {
	switch {
	case s.changes > 0:
		s.out = append(s.out, "]}\n"...)
	case s.snapshot:
		s.beginEpoch(epoch)
		s.out = append(s.out, "]}\n"...)
	default:
		s.out = fmt.Appendf(s.out, "event: progress\ndata: {\"time\":\"%d\"}\n", epoch)
	}
	if s.hasIDs {
		s.out = fmt.Appendf(s.out, "id: %d\n", epoch)
	}
	s.out, s.changes, s.snapshot = append(s.out, '\n'), 0, false
	for _, notice := range s.notices {
		s.add("notice", notice)
	}
	s.notices = nil
}

// Notice implements engine.Client.
func (s *eventStream) Notice(severity engine.Severity, notice *sqlerr.Error) {
	s.notices = append(s.notices, describeNotice(severity, notice))
}

// Flush implements engine.Client.
func (s *eventStream) Flush() error {
	if !s.opened {
		s.opened = true
		s.w.Header().Set("Content-Type", "text/event-stream")
		// nginx would hold events back otherwise.
		s.w.Header().Set("X-Accel-Buffering", "no")
	}
	setWriteDeadline(s.w, time.Now().Add(writeTimeout))
	_, err := s.w.Write(s.out)
	if s.out, s.start = s.out[:0], -1; err != nil || http.NewResponseController(s.w).Flush() != nil {
		return errClientGone
	}
	return nil
}

// finish sends the last event, in place of an unfinished one. If part of that has been sent, nothing
// can follow without ending it, so the stream just stops. The client learns why when it resumes.
func (s *eventStream) finish(name string, body any) {
	if s.changes > 0 {
		if s.start < 0 {
			return
		}
		s.out = s.out[:s.start]
	}
	s.add(name, body)
	_ = s.Flush() // The client may have gone.
}
