package engine

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/types"
)

// check fails if the relation is an error, or had two rows with one key at an epoch.
func (s *subscription) check(snapshot *dataflow.Snapshot, at int64) error {
	if s.Key != nil {
		return s.countKeys(snapshot, at)
	}
	return readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, false, nil)
}

// resume starts after an epoch, and releases the snapshot.
func (s *subscription) resume(snapshot *dataflow.Snapshot, after int64) error {
	if s.sent, s.after = after, after; s.Key != nil && after > snapshot.Epoch() {
		// The changes up to then are not sent, but their keys count.
		s.sent = snapshot.Epoch()
		s.reader.advance(s.sent)
	}
	err := s.check(snapshot, s.sent)
	if snapshot.Release(); err != nil {
		return err
	}
	s.status.delivered.Store(s.sent)
	return s.opened()
}

// sendSnapshot starts at the snapshot's epoch, and releases it.
func (s *subscription) sendSnapshot(snapshot *dataflow.Snapshot) error {
	if err := s.check(snapshot, s.sent); err != nil {
		return err
	}
	if !s.Snapshot {
		snapshot.Release()
		s.status.delivered.Store(s.sent)
	}
	err := s.opened()
	if err == nil && s.Snapshot {
		err = readRelation(s.ctx, snapshot, s.relation, s.Subscribe.Columns, true, func(b *batch.Batch) error { return s.sendRows(s.sent, b) })
	}
	if snapshot.Release(); err != nil {
		return err
	}
	s.status.delivered.Store(s.sent)
	return s.sendProgress(s.sent)
}

func (s *subscription) follow() error {
	var heartbeat <-chan time.Time
	if s.Progress || s.upTo != math.MaxInt64 {
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		heartbeat = ticker.C
	}
	berth := s.takeBerth()
	if berth != nil {
		defer berth.leave()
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
		if err := s.checkPermit(); err != nil {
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
		s.status.delivered.Store(s.sent)
		s.reader.advance(s.sent)
		if beat = false; grown == nil {
			continue
		}
		if beat, err = s.await(berth, grown, heartbeat); err != nil {
			return err
		}
	}
}

// await returns when there may be more to send, and says whether that is a heartbeat.
func (s *subscription) await(berth *berth, grown <-chan struct{}, heartbeat <-chan time.Time) (beat bool, err error) {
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
	if berth != nil {
		grown = berth.park(grown)
		defer berth.unpark()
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
			// The epochs before it are whole, and still the client's.
			return cmp.Or(s.client.Flush(), entry.err)
		}
		if s.keys != nil {
			if err := entry.each(s.countChanges); err != nil {
				return err
			}
		}
		// An error has healed since, in an entry that makes up for this one.
		if s.sent = entry.epoch; entry.err != nil || entry.epoch <= s.after {
			continue
		}
		if err := entry.each(func(b *batch.Batch) error { return s.sendRows(entry.epoch, b) }); err != nil {
			return err
		}
		s.status.delivered.Store(s.sent)
		if err := s.sendProgress(s.sent); err != nil {
			return err
		}
	}
	return s.ctx.Err()
}

func (s *subscription) sendRows(epoch int64, b *batch.Batch) error {
	if s.keys != nil {
		return s.sendUpserts(epoch, b)
	}
	return s.sendLabelled(epoch, b, func(row int) types.Value { return types.Value{Word: b.Diffs[row]} })
}

// sendLabelled sends each row once, with its time and what change says of it.
func (s *subscription) sendLabelled(epoch int64, b *batch.Batch, change func(row int) types.Value) error {
	s.leading.Reset()
	for row := range b.Diffs {
		if s.Progress {
			s.leading.AppendValues(1, types.Value{Word: epoch}, types.Value{}, change(row))
		} else {
			s.leading.AppendValues(1, types.Value{Word: epoch}, change(row))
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
	values[0], values[1] = types.Value{Word: max(epoch, s.after)}, types.Value{Word: 1}
	row := batch.New(s.out.Types())
	row.AppendValues(1, values...)
	s.rows++
	return s.client.Rows(row)
}
