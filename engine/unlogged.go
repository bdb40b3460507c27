package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
)

// Rows that no relation keeps often change far less state than they weigh: a million clicks
// change a thousand counts. An epoch of such rows is committed as a checkpoint, which has their
// effect and the source's position, and they are never written.

// checkpointIsSmaller compares one of the open epoch with logging its unstaged rows.
func (e *Engine) checkpointIsSmaller(ep *epoch, outputs []dataflow.Output) bool {
	logged := int64(0)
	for _, set := range ep.unstaged {
		logged += int64(set.unstagedBytes)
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
	return written < logged+logged/2
}

// logUnstaged logs those rows after all.
func (e *Engine) logUnstaged(ep *epoch) error {
	for i := 0; i < len(ep.unstaged) && e.durable(); i++ {
		set := e.newChangeSet(ep.unstaged[i].relation)
		err := (&heldBatches{batches: ep.unstaged[i].decoded}).stageIn(set)
		if err == nil {
			e.log(ep, []*changeSet{set})
		}
		if set.stage.Close(); err != nil {
			return err
		}
	}
	return nil
}
