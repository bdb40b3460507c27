package engine

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func (h *sourceHost) Begin() sources.Change {
	e := h.source.engine
	return &sourceChange{
		host: h, rows: e.newChangeSet(h.source.object), rejections: e.newChangeSet(sourceErrors),
		rejected: batch.New(types.ColumnTypes(sourceErrors.Columns)), timing: h.beginTiming(),
	}
}

// mostCopies keeps counts of rows from overflowing.
const mostCopies = 1 << 32

// sourceChange is a sources.Change.
type sourceChange struct {
	host             *sourceHost
	rows, rejections *changeSet
	// held has the rows that are not in their change set.
	held heldBatches
	// rejected has the rejections that are not in their change set yet.
	rejected               *batch.Batch
	rowsRead, rowsRejected int64
	// timing is nil without a watermark. LateListed is what the change adds to that of the progress.
	timing     *changeTiming
	lateListed int64
	// withdrawn says that all earlier rejections are.
	withdrawn bool
	// state has the parts that follow so many stored ones: see source_state.go.
	state      [][]byte
	stateBytes int
	parts      uint64
	position   *string
	err        error
}

// Timing is for sources.TimingOf.
func (c *sourceChange) Timing() sources.Timing {
	if c.timing == nil {
		return nil
	}
	return c.timing
}

func (c *sourceChange) Rows(b *batch.Batch) error {
	if err := cmp.Or(c.err, c.host.source.memory.Err()); err != nil {
		return err
	}
	c.host.source.noteTaken(b)
	var inserted, least, most int64
	for _, diff := range b.Diffs {
		inserted, least, most = inserted+max(diff, 0), min(least, diff), max(most, diff)
	}
	if least < 0 && c.host.source.settings.AppendOnly {
		return sources.ErrRetraction
	}
	if most > mostCopies {
		return sqlerr.New(sqlerr.NumericValueOutOfRange, "a change has %d copies of one row, and the limit is %d", most, mostCopies).WithHint("Check its _diff.")
	}
	if t := c.timing; t != nil {
		lateBefore := t.late.count
		b = t.admit(b)
		inserted -= t.late.count - lateBefore
	}
	if c.rowsRead += inserted; b.Len() == 0 {
		return nil
	}
	if c.held.add(hold(b, c.host.unread())); c.rows.rows == 0 && c.held.bytes < c.host.source.engine.shares.stepBytes {
		return nil
	}
	defer c.held.release()
	if err := c.host.whileDiskIsFull(c.host.source.engine.store.CheckRoom); err != nil {
		return err
	}
	return c.held.stageIn(c.rows)
}

func (c *sourceChange) Reject(r sources.Rejection, diff int64) {
	c.rowsRejected += diff
	c.rejected.AppendValues(diff, text(c.host.source.object.Label()), text(credential.ConcealURLs(r.Location)), text(r.Reason), text(r.Record), timestamp(r.SeenAt))
	if c.rejected.Full() {
		c.stageRejected()
	}
}

func (c *sourceChange) WithdrawRejections() error {
	s := c.host.source
	if c.withdrawn = true; s.currentProgress().RowsRejected == 0 {
		return nil
	}
	return c.host.query(rejectionsOf(s), func(listed *batch.Batch) error {
		for _, copies := range listed.Diffs {
			c.rowsRejected -= copies
		}
		return c.rejections.add(listed.Negated())
	})
}

func (c *sourceChange) stageRejected() {
	if c.err == nil {
		c.err = c.rejections.add(c.rejected)
	}
	c.rejected.Reset()
}

func (c *sourceChange) SetPosition(position string) { c.position = &position }

func (c *sourceChange) Commit(with ...sources.Change) error {
	all := []*sourceChange{c}
	for _, other := range with {
		all = append(all, other.(*sourceChange))
	}
	defer func() {
		for _, c := range all {
			c.Abort()
			// What fails now is tried again before the state is next used.
			_ = c.host.settleState()
		}
	}()
	e := c.host.source.engine
	var sets []*changeSet
	timelines, watermarks := make([]*timeline, len(all)), map[*source]*int64{}
	for i, c := range all {
		if err := c.listLateRows(); err != nil {
			return err
		}
		if c.timing != nil {
			timelines[i], watermarks[c.host.source] = c.timing.outcome()
		}
		if c.stageRejected(); c.parts > 0 {
			c.storeParts()
		}
		if err := cmp.Or(c.err, c.host.source.memory.Err(), c.host.settleState()); err != nil {
			return err
		}
		// Rows that will be logged are best written now, for the disk to work while they are stepped.
		c.rows.avoidableBytes = c.avoidableBytes()
		if err := c.held.lendTo(c.rows, e.durable() && (c.rows.avoidableBytes == 0 || e.checkpoints.wasLarger.Load())); err != nil {
			return err
		}
		sets = append(sets, c.rows, c.rejections)
	}
	apply := func(ep *epoch) error {
		if c.rows.rows >= batch.Size {
			e.graph.Dismiss(e.promises(nil))
		}
		if err := e.apply(c.host.ctx, ep, c.host.source.object.Zone, sets...); err != nil {
			return err
		}
		for _, c := range all {
			c.putState(ep, watermarks[c.host.source])
		}
		if slices.ContainsFunc(all, func(c *sourceChange) bool { return c.host.source.isEndless() }) {
			e.letGo(watermarks)
		}
		return nil
	}
	err := c.host.whileDiskIsFull(func() error { return e.submit(e.ctx, apply) })
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].timing.close(timelines[i])
	}
	return err
}

func (c *sourceChange) putState(ep *epoch, watermark *int64) {
	s := c.host.source
	put := s.statePutter(ep)
	for _, part := range c.state {
		putEntries(part, put)
	}
	if c.parts > 0 {
		put(partCountKey, binary.AppendUvarint(nil, c.parts))
	}
	progress := s.currentProgress()
	progress.RowsRead, progress.Restored = progress.RowsRead+c.rowsRead, 0
	progress.RowsRejected += c.rowsRejected
	if c.withdrawn {
		progress.RowsLate, progress.LateListed = 0, 0
	}
	if c.timing != nil {
		progress.Watermark, progress.RowsLate, progress.LateListed = watermark, progress.RowsLate+c.timing.late.count, progress.LateListed+c.lateListed
	}
	if progress.LastCommitAt = ep.time; c.position != nil {
		progress.Position = credential.ConcealURLs(*c.position)
	}
	s.putProgress(ep, progress, func() { s.progress = progress })
}

func (c *sourceChange) Abort() {
	closeAll([]*changeSet{c.rows, c.rejections})
	c.held.release()
	c.timing.close(nil)
	if c.parts > 0 {
		c.host.unsettle()
	}
	c.state, c.stateBytes, c.parts = nil, 0, 0
	c.host.source.noteCommitted()
}
