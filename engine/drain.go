package engine

import (
	"context"
	"sync"
)

// Drain is for an engine that is about to close, and has no more clients. It stops
// the sources, and waits for the sinks to deliver what is committed, at most until ctx ends.
// What they have not delivered by then, they do after the next start.
func (e *Engine) Drain(ctx context.Context) {
	sources := e.allSources()
	for _, s := range sources {
		s.update(func() { s.pausing = true })
	}
	var waiting sync.WaitGroup
	for _, s := range sources {
		waiting.Go(func() { s.stopWithin(ctx) })
	}
	waiting.Wait()
	epoch := e.epoch.Load()
	for _, s := range e.allSinks() {
		waiting.Go(func() {
			// One that has not begun may be waiting for a source.
			err := s.urge(ctx, func() bool { return s.caughtUp >= epoch || !s.begun || s.progress.Paused })
			if err != nil {
				e.options.Logger.Warn("a sink has changes left to deliver after the next start", "name", s.object.Name)
			}
		})
	}
	waiting.Wait()
}
