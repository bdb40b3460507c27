package differential

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// subscription follows a view. It is read only when the view has changed, and
// must then give that change as exactly one epoch.
type subscription struct {
	client
	reader *pgconn.ResultReader
	sum    bag
	// progress is the last time that is known to be complete.
	progress int64
}

// subscribe reads the snapshot.
func subscribe(url, name string) (*subscription, *mismatch) {
	c, err := connect(url)
	if err != nil {
		return nil, mismatchf("connection", "%v", err)
	}
	s := &subscription{client: c, sum: bag{}}
	s.reader = c.ExecParams(context.Background(), "SUBSCRIBE "+name+" WITH (progress = true)", nil, nil, nil, nil)
	_, ended, m := s.readEpoch()
	if ended != nil {
		m = mismatchf("ended", "it ended at once, with %s", ended.outcome())
	}
	return s, m
}

// readEpoch reads up to the next progress row, or else returns how the subscription ended.
func (s *subscription) readEpoch() (changed bool, ended *result, m *mismatch) {
	if err := s.Conn().SetReadDeadline(time.Now().Add(patience)); err != nil {
		return false, nil, mismatchf("connection", "%v", err)
	}
	snapshot, signs := s.progress == 0, map[string]int64{}
	var epoch int64
	for inserting := false; s.reader.NextRow(); {
		row := texts(s.reader.Values())
		at, err := strconv.ParseInt(row[0], 10, 64)
		if err != nil || at < s.progress || epoch != 0 && at != epoch {
			return false, nil, mismatchf("time", "time %s follows progress %d and rows at %d", row[0], s.progress, epoch)
		}
		if row[1] == "t" {
			s.progress = at
			return len(signs) > 0, nil, nil
		}
		text := rowText(row[3:])
		diff, err := strconv.ParseInt(row[2], 10, 64)
		switch {
		case at == s.progress:
			return false, nil, mismatchf("time", "(%s) comes after the progress row of its time", text)
		case err != nil || diff == 0 || signs[text] != 0:
			return false, nil, mismatchf("unconsolidated", "(%s) has diff %s, after %d at the same time", text, row[2], signs[text])
		case diff < 0 && (inserting || snapshot):
			return false, nil, mismatchf("order", "(%s) is retracted after an insertion, or in the snapshot", text)
		}
		epoch, inserting, signs[text] = at, diff > 0, diff
		s.sum.add(text, diff)
	}
	return len(signs) > 0, readResult(s.reader), nil
}

// next skips heartbeats until a change, the end, or one that proves that neither is coming.
func (s *subscription) next() (changed bool, ended *result, m *mismatch) {
	// The margin allows for epochs that have run ahead of the clock.
	for horizon := time.Now().Add(100 * time.Millisecond).UnixMicro(); s.progress < horizon && !changed && ended == nil && m == nil; {
		changed, ended, m = s.readEpoch()
	}
	return changed, ended, m
}

// expect checks that the diffs come to the view's rows.
func (s *subscription) expect(rows bag) *mismatch {
	if maps.Equal(s.sum, rows) {
		return nil
	}
	_, ended, m := s.next()
	switch {
	case m != nil:
		return m
	case ended != nil:
		return mismatchf("ended", "it ended with %s, and the view is well", ended.outcome())
	}
	return compareBags(s.sum, rows, "the view")
}

// expectEnd checks that an error comes next, and returns it.
func (s *subscription) expectEnd() (*result, *mismatch) {
	defer s.hangUp()
	before := maps.Clone(s.sum)
	changed, ended, m := s.next()
	switch {
	case m != nil:
		return nil, m
	case changed:
		return nil, compareBags(s.sum, before, "the view when it was last read")
	case ended == nil || !ended.failed():
		return nil, mismatchf("not ended", "it gave no error, though the view has failed or is gone")
	}
	return ended, nil
}
