package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sinks"
)

// A failed delivery is tried again after a pause that doubles between these.
const (
	firstRetry = 100 * time.Millisecond
	lastRetry  = 10 * time.Second
)

// run delivers until ctx ends. Each attempt starts from the stored progress, and
// opening the writer undoes whatever came after it, so nothing is sent twice.
func (s *sink) run(ctx context.Context) error {
	defer s.releaseIfTransient(ctx)
	defer s.releaseMemory()
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		before := s.currentProgress().Delivered
		s.update(func() { s.answering = s.asked })
		err := s.attempt(ctx)
		if s.releaseMemory(); ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errFellBehind) {
			return errFellBehind.WithHint("Run ALTER SINK … RESYNC, or create the sink again, to start from a fresh snapshot.")
		}
		s.setTrouble(err)
		if s.currentProgress().Delivered != before {
			pause = firstRetry
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-time.After(pause):
		}
	}
}

func (s *sink) setTrouble(err error) {
	s.update(func() {
		// A static run ends with the error, unless what it has yet to read mends it.
		if err != nil && s.trouble == nil && s.engine.restingGate() == gateOpen {
			s.engine.options.Logger.Warn("sink stalled", "name", s.object.Name, "error", err)
		}
		s.trouble, s.answered = err, s.answering
	})
}

// readLog reads on from an epoch. A read that reaches the end has all that was urged before it.
func (s *sink) readLog(after int64) (entries []logEntry, grown <-chan struct{}, err error) {
	s.mutex.Lock()
	asked := s.asked
	s.mutex.Unlock()
	if entries, grown, err = s.reader.read(after); grown != nil {
		s.mutex.Lock()
		s.answering = asked
		s.mutex.Unlock()
	}
	return entries, grown, err
}

// delivery is one open writer.
type delivery struct {
	*sink
	writer sinks.Writer
	// revealedDef has the values of revealed.
	revealedDef sinks.Definition
	revealed    revealed
	interval    time.Duration
	// keys is nil unless the writer needs them to be unique.
	keys   *keyGuard
	permit permit
	// written is the progress as it will be after the next commit.
	written          sinkProgress
	uncommitted      bool
	uncommittedBytes int
	committedAt      time.Time
	// held has the epochs that a static run is to write as one.
	held []logEntry
}

func (s *sink) attempt(ctx context.Context) (err error) {
	d := &delivery{sink: s, written: s.currentProgress()}
	if d.revealedDef, d.revealed, err = s.revealedDefinition(s.engine.catalog.Load(), d.written); err != nil {
		return err
	}
	if d.interval, err = commitInterval(d.revealedDef.Options); err != nil {
		return err
	}
	defer func() {
		if err = d.revealed.conceal(err); d.writer != nil {
			// What closing might lose is uncommitted, and is sent again.
			_ = d.writer.Close()
		}
	}()
	if d.written.Delivered != 0 && s.discards() {
		d.written.Delivered = max(d.written.Delivered, s.reader.log.completeSince())
	}
	if d.written.needs() != 0 {
		err = d.resume(ctx)
	}
	if err == nil && d.written.Delivered == 0 {
		err = d.begin(ctx)
	}
	if err != nil {
		return err
	}
	d.update(func() { d.begun = true })
	return d.follow(ctx)
}

func (d *delivery) open(ctx context.Context) error {
	if err := d.checkPermit(); err != nil || d.writer != nil {
		return err
	}
	d.revealedDef.Memory = d.memory
	writer, err := d.kind.Open(ctx, d.revealedDef, d.written.State)
	if err == nil {
		d.writer = writer
	}
	return err
}

// begin waits for the sources under the sink, and delivers the relation as it then is.
func (d *delivery) begin(ctx context.Context) error {
	e := d.engine
	for _, source := range e.sourcesAmong(e.catalog.Load().Upstream(d.object.ID)) {
		if d.discards() {
			break
		}
		if _, err := source.awaitReadable(ctx); err != nil {
			return err
		}
	}
	var snapshot *dataflow.Snapshot
	err := e.submit(ctx, func(ep *epoch) error {
		if ep.catalog.ByID(d.object.ID) == nil {
			return droppedError(d.object)
		}
		ep.sealed = true
		ep.then(func() {
			snapshot = e.graph.Snapshot()
			d.reader.advance(ep.time)
		})
		return nil
	})
	if err != nil {
		return err
	}
	d.written.Delivered, d.written.Began = snapshot.Epoch(), 0
	err = d.writeFirst(ctx, snapshot)
	// A sink that skips the snapshot has to store its starting point at once.
	if err == nil && d.snapshot {
		err = d.passGate(ctx)
	}
	if err == nil {
		err = d.commit(ctx)
	}
	if err != nil && d.currentProgress().Began == 0 {
		d.reader.advance(math.MaxInt64)
	}
	return err
}

// writeFirst opens the writer, sends the rows that the sink starts with, and releases the snapshot.
func (d *delivery) writeFirst(ctx context.Context, snapshot *dataflow.Snapshot) error {
	defer snapshot.Release()
	// The destination is left alone while the relation is an error.
	if err := readRelation(ctx, snapshot, d.followed, d.def.Columns, false, nil); err != nil {
		return err
	}
	if err := d.open(ctx); err != nil {
		return err
	}
	if err := d.guardKeys(ctx, snapshot); err != nil || !d.snapshot {
		return err
	}
	if err := d.noteBeginning(); err != nil {
		return err
	}
	if writer, ok := d.writer.(sinks.SnapshotWriter); ok {
		writer.BeginSnapshot(snapshot.Epoch())
	}
	d.update(func() { d.begun = true })
	return d.writeAll(ctx, snapshot)
}

func (d *delivery) write(epoch int64, b *batch.Batch) error {
	if err := d.memory.Err(); err != nil {
		return err
	}
	d.written.RowsWritten += int64(b.Len())
	d.noteTaken(b)
	return d.writer.Write(epoch, b)
}

// commitWriter calls Commit for as long as it is sinks.Unfinished.
func (d *delivery) commitWriter(ctx context.Context) (state []byte, err error) {
	for pause := firstRetry; ; pause = min(2*pause, lastRetry) {
		state, err = d.writer.Commit()
		unfinished, goesOn := errors.AsType[sinks.Unfinished](err)
		if !goesOn {
			if err == nil && pause != firstRetry {
				d.setTrouble(nil)
				// The wait may have taken a wake that was meant for the epochs after these.
				d.poke()
			}
			return state, err
		}
		d.setTrouble(d.revealed.conceal(unfinished.Cause))
		select {
		case <-ctx.Done():
		case <-d.wake:
		case <-time.After(max(pause, unfinished.Pause)):
		}
		if err := cmp.Or(ctx.Err(), d.checkPermit()); err != nil {
			return nil, err
		}
		d.update(func() { d.answering = d.asked })
	}
}

func (d *delivery) commit(ctx context.Context) (err error) {
	if err := d.memory.Err(); err != nil {
		return err
	}
	if d.written.State, err = d.commitWriter(ctx); err != nil {
		return err
	}
	d.noteCommitted()
	d.written.Ending = 0
	if err := d.save(d.written); err != nil {
		return err
	}
	d.reader.advance(d.written.Delivered)
	d.uncommitted, d.uncommittedBytes, d.committedAt = false, 0, time.Now()
	return nil
}

// finish commits what has been read of the log. A writer that replaces all gets
// the relation as it now is, which may be later.
func (d *delivery) finish(ctx context.Context, replacing bool) error {
	if replacing {
		snapshot := d.engine.graph.Snapshot()
		d.written.Delivered = snapshot.Epoch()
		err := d.writeAll(ctx, snapshot)
		if snapshot.Release(); err != nil {
			return err
		}
	}
	if err := d.writeHeld(); err != nil {
		return err
	}
	if err := d.passGate(ctx); err != nil {
		return err
	}
	if err := d.noteEnding(); err != nil {
		return err
	}
	return d.commit(ctx)
}

func (d *delivery) writeAll(ctx context.Context, snapshot *dataflow.Snapshot) error {
	all := scanAll(d.followed, d.def.Columns)
	write := func(b *batch.Batch) error { return d.write(snapshot.Epoch(), b) }
	return emitOrdered(d.engine.graph, all.Types(), ordering{keys: d.order}, plan.NoLimit, write, func(emit func(*batch.Batch) error) error {
		return snapshot.Query(ctx, dataflow.Query{Plan: all, Env: &dataflow.Env{}}, emit)
	})
}

// follow writes each epoch as it comes, and commits every interval, or at once when asked.
func (d *delivery) follow(ctx context.Context) error {
	var failing error
	replacer, replacing := d.writer.(sinks.ReplacingWriter)
	d.uncommitted = replacing && replacer.Missing()
	for read, urgent := d.written.Delivered, true; ; {
		published := d.engine.epoch.Load()
		entries, grown, err := d.readLog(read)
		if err := cmp.Or(err, d.checkPermit()); err != nil {
			return err
		}
		for _, entry := range entries {
			if ending := d.written.Ending; ending != 0 && entry.epoch > ending && d.uncommitted {
				if err := d.finish(ctx, replacing); err != nil {
					return err
				}
			}
			if entry, err = d.keys.admit(entry); err != nil {
				return err
			}
			// While the relation is an error, the destination keeps its last good state.
			if read, failing = entry.epoch, entry.err; failing != nil {
				continue
			}
			if !replacing {
				if err := d.take(entry); err != nil {
					return err
				}
			}
			d.written.Delivered, d.uncommitted = entry.epoch, true
			d.uncommittedBytes += entry.bytes
		}
		var due <-chan time.Time
		switch wait := d.interval - time.Since(d.committedAt); {
		case !d.uncommitted, replacing && failing != nil, d.withholds(grown != nil && failing == nil):
		case grown == nil && d.committedAt.IsZero():
			// A new attempt takes its whole backlog, in which a row that stopped the last may be retracted.
		case wait > 0 && !urgent:
			due = time.After(wait)
		default:
			if err := d.finish(ctx, replacing); err != nil {
				return err
			}
			read = max(read, d.written.Delivered)
		}
		if grown == nil {
			continue
		}
		if !d.uncommitted && failing == nil {
			d.update(func() { d.caughtUp = max(published, read) })
		}
		d.setTrouble(failing)
		urgent = false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-d.wake:
			urgent = true
		case <-grown:
		case <-due:
		}
	}
}
