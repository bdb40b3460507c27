package engine

import "time"

// upkeepInterval is how often an idle engine looks for memory to free and checkpoints to write.
const upkeepInterval = 200 * time.Millisecond

// keepUp does between epochs what keeps memory and the log in bounds.
func (e *Engine) keepUp() {
	err := e.graph.Relieve(e.ctx)
	if failing := err != nil && e.Err() == nil; failing && e.sequencer.unrelieved == nil {
		e.options.Logger.Error("state could not be moved to disk, so writes are refused until it can", "error", err)
	}
	e.sequencer.unrelieved = err
	e.relieveChangeLogs()
	e.checkpointIfDue()
}

// keepUpIfNeeded spares an idle engine a look at state that cannot have changed.
func (e *Engine) keepUpIfNeeded() {
	if e.graph.NeedsRelief() || e.sequencer.unrelieved != nil {
		e.keepUp()
	} else {
		e.checkpointIfDue()
	}
}

// keepUpWhenIdle runs until the engine stops.
func (e *Engine) keepUpWhenIdle() {
	defer e.users.Done()
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		// It fails only once the engine has stopped.
		_ = e.submit(e.ctx, func(ep *epoch) error {
			ep.keepsUp = true
			return nil
		})
	}
}

// checkRoom fails while the disk or the memory cannot take more data.
func (e *Engine) checkRoom() error {
	if e.sequencer.unrelieved != nil {
		return e.sequencer.unrelieved
	}
	return e.store.CheckRoom()
}
