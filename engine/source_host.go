package engine

import (
	"context"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// sourceHost is the sources.Host of one run of a connector.
type sourceHost struct {
	source   *source
	ctx      context.Context
	revealed revealed
	// unused is set once Unused has asked the graph.
	unused []bool
}

func connectorKey(key []byte) []byte { return append([]byte{stateConnector}, key...) }

func (h *sourceHost) Get(key []byte) ([]byte, error) {
	return h.source.engine.store.State(uint32(h.source.object.ID), connectorKey(key))
}

func (h *sourceHost) Scan(prefix []byte, visit func(key, value []byte) error) error {
	return h.source.engine.store.ScanState(uint32(h.source.object.ID), connectorKey(prefix), func(key, value []byte) error {
		return visit(key[1:], value)
	})
}

func (h *sourceHost) Wake() <-chan struct{} { return h.source.wake }

func (h *sourceHost) Looking() func() {
	s := h.source
	var look int64
	began := s.engine.now()
	s.update(func() {
		s.begun++
		look = s.begun
	})
	return func() {
		if s.loadedAt() == 0 {
			err := s.commit(func(ep *epoch, progress *sourceProgress) error {
				progress.LoadedAt = ep.time
				return nil
			})
			if err != nil {
				// The source was dropped or the engine has stopped, which ends the wait too.
				return
			}
		}
		s.update(func() { s.done, s.seenAt = max(s.done, look), max(s.seenAt, began) })
	}
}

func (h *sourceHost) Stalled(err error) {
	s, err := h.source, h.revealed.conceal(err)
	s.update(func() {
		if err != nil && s.trouble == nil {
			s.engine.options.Logger.Warn("source stalled", "name", s.object.Name, "error", err)
		}
		if s.trouble = err; err != nil {
			s.troubled = s.begun
		}
	})
}

func (h *sourceHost) Begin() sources.Change {
	e := h.source.engine
	return &sourceChange{
		host: h, rows: e.newChangeSet(h.source.object), rejections: e.newChangeSet(sourceErrors),
		rejected: batch.New(types.ColumnTypes(sourceErrors.Columns)),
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
	// state has keys with their values, or with nil to delete them.
	state    [][2][]byte
	position *string
	err      error
}

func (c *sourceChange) Rows(b *batch.Batch) error {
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
	if c.rowsRead += inserted; b.Len() == 0 {
		return nil
	}
	if c.held.add(b, c.host.Unused()); c.rows.rows == 0 && c.held.bytes < stepBytes {
		return nil
	}
	defer c.held.release()
	return c.held.stageIn(c.rows)
}

func (c *sourceChange) Reject(r sources.Rejection, diff int64) {
	c.rowsRejected += diff
	c.rejected.AppendValues(diff, text(c.host.source.object.Label()), text(credential.ConcealURLs(r.Location)), text(r.Reason), text(r.Record), timestamp(r.SeenAt))
	if c.rejected.Full() {
		c.stageRejected()
	}
}

func (c *sourceChange) stageRejected() {
	if c.err == nil {
		c.err = c.rejections.add(c.rejected)
	}
	c.rejected.Reset()
}

func (c *sourceChange) Put(key, value []byte) {
	c.state = append(c.state, [2][]byte{connectorKey(key), append([]byte{}, value...)})
}

func (c *sourceChange) Delete(key []byte) {
	c.state = append(c.state, [2][]byte{connectorKey(key), nil})
}

func (c *sourceChange) SetPosition(position string) { c.position = &position }

func (c *sourceChange) Commit() error {
	defer c.Abort()
	if c.stageRejected(); c.err != nil {
		return c.err
	}
	s := c.host.source
	if err := c.held.lendTo(c.rows, s.engine.options.DataDir != ""); err != nil {
		return err
	}
	return s.commit(func(ep *epoch, progress *sourceProgress) error {
		if s.settings.Unstored && ep.used {
			// Recovery fills a view after the epoch that made it, too late for rows in that epoch.
			return errNeedsNewEpoch
		}
		if err := s.engine.apply(c.host.ctx, ep, s.object.Zone, c.rows, c.rejections); err != nil {
			return err
		}
		for _, entry := range c.state {
			ep.writer().PutState(uint32(s.object.ID), entry[0], entry[1])
		}
		progress.RowsRead += c.rowsRead
		progress.RowsRejected += c.rowsRejected
		if progress.LastCommitAt = ep.time; c.position != nil {
			progress.Position = credential.ConcealURLs(*c.position)
		}
		return nil
	})
}

func (c *sourceChange) Abort() {
	closeAll([]*changeSet{c.rows, c.rejections})
	c.held.release()
	c.state = nil
}
