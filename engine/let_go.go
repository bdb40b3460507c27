package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// letGo, in the sequencer, has the views forget state that can no longer matter. Moved
// has the watermarks that the open epoch commits, after the rows that it has stepped.
func (e *Engine) letGo(moved map[*source]*int64) {
	promises := dataflow.Promises{Watermarks: map[plan.ID]int64{}}
	for _, s := range e.allSources() {
		watermark, isMoved := moved[s]
		if !isMoved {
			watermark = s.currentProgress().Watermark
		}
		if watermark != nil {
			promises.Watermarks[plan.ID(s.object.ID)] = *watermark
		}
	}
	for _, s := range e.allSinks() {
		if s.needsOnlyChanges() {
			promises.Unread = append(promises.Unread, plan.ID(s.object.ID))
		}
	}
	if err := e.graph.Forget(e.ctx, promises); err != nil && e.Err() == nil {
		e.options.Logger.Warn("views could not let old state go, and will try again", "error", err)
	}
}

// needsOnlyChanges reports whether a sink will never read its relation's rows again:
// its snapshot is delivered, it has no keys to count, and it cannot be resynced.
func (s *sink) needsOnlyChanges() bool {
	return (s.def.Envelope == "diff" || s.def.Envelope == "inserts") && len(s.def.Key) == 0 && s.currentProgress().Delivered != 0
}
