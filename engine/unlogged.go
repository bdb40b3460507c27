package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Rows that no relation keeps often change far less state than they weigh: a million clicks
// change a thousand counts. An epoch of such rows is committed as a checkpoint, which has their
// effect and the source's position, and they are never written.

// avoidableBytes returns the size of the rows if they can wait, unencoded, until their epoch knows
// whether it needs them. By then it is too late to stall for a full disk.
func (c *sourceChange) avoidableBytes() int {
	if s := c.host.source; s.settings.Unstored && c.rows.rows == 0 && c.held.bytes >= s.engine.shares.unloggedBytes && s.engine.store.HasPlentyOfRoom() {
		return c.held.bytes
	}
	return 0
}

// checkpointIsSmaller compares one of the open epoch with logging its avoidable rows.
func (e *Engine) checkpointIsSmaller(ep *epoch, outputs []dataflow.Output) bool {
	logged := int64(0)
	for _, set := range ep.avoidable {
		logged += int64(set.avoidableBytes)
	}
	if logged == 0 || !e.durable() || e.checkpoints.failedAt.Load() != 0 {
		return false
	}
	written := e.graph.DirtyBytes()
	for _, log := range e.sequencer.logs {
		written += log.unsavedBytes()
	}
	for _, output := range outputs {
		if !e.sequencer.logs[catalog.ID(output.Relation)].isTransient() {
			written += int64(newLogEntry(ep.time, output).bytes)
		}
	}
	// What the log has is mostly written again, by the next checkpoint.
	smaller := written < logged+logged/2
	e.checkpoints.wasLarger.Store(!smaller)
	return smaller
}

// logUnstaged logs those of them that have not been staged.
func (e *Engine) logUnstaged(ep *epoch) error {
	for _, avoidable := range ep.avoidable {
		if avoidable.bytes > 0 || !e.durable() {
			continue
		}
		set := e.newChangeSet(avoidable.relation)
		err := (&heldBatches{batches: avoidable.decoded}).stageIn(set)
		if err == nil {
			e.log(ep, []*changeSet{set})
		}
		if set.stage.Close(); err != nil {
			return err
		}
	}
	return nil
}
