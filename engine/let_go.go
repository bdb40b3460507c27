package engine

import (
	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// letGo, in the sequencer, has the views forget state that can no longer matter. Moved
// has the watermarks that the open epoch commits, after the rows that it has stepped.
func (e *Engine) letGo(moved map[*source]*int64) {
	if err := e.graph.Forget(e.ctx, e.promises(moved)); err != nil && e.Err() == nil {
		e.options.Logger.Warn("views could not let old state go, and will try again", "error", err)
	}
}

func (e *Engine) promises(moved map[*source]*int64) dataflow.Promises {
	promises := dataflow.Promises{Watermarks: map[plan.ID]int64{}}
	for _, s := range e.allSources() {
		progress := s.currentProgress()
		if progress.Final && !progress.Resync {
			promises.Ended = append(promises.Ended, plan.ID(s.object.ID))
		}
		watermark, isMoved := moved[s]
		if !isMoved {
			watermark = progress.Watermark
		}
		if watermark != nil {
			promises.Watermarks[plan.ID(s.object.ID)] = *watermark
		}
	}
	for _, s := range e.allSinks() {
		if s.dropsRows() && s.currentProgress().Delivered != 0 {
			promises.Unread = append(promises.Unread, plan.ID(s.object.ID))
		}
	}
	return promises
}

// endsForGood reports whether the source's own options say that it is read once and never corrected.
func (s *source) endsForGood() bool {
	return s.settings.AppendOnly && s.settings.Static && s.def.Options["mode"] != ""
}

// staysEnded is for a static run that would read on in a final source. It may, unless a view has relied on the end.
func (s *source) staysEnded() (stays bool, err error) {
	if progress := s.currentProgress(); !progress.Final || progress.Resync {
		return false, nil
	}
	err = s.commit(func(_ *epoch, progress *sourceProgress) error {
		stays = s.engine.graph.ReliesOnEnd(plan.ID(s.object.ID))
		progress.Final = stays
		return nil
	})
	if stays {
		s.engine.options.Logger.Warn("a source is not read again, because a view that joins it keeps no rows of the other side", "name", s.object.Name)
	}
	return stays, err
}

// dropsRows reports whether a sink's own view lets go of its rows once its snapshot is
// delivered. Nothing reads them after that: it has no keys to count, and RESYNC compares nothing.
func (s *sink) dropsRows() bool {
	return s.outlet && (s.def.Envelope == "diff" || s.def.Envelope == "inserts") && len(s.def.Key) == 0
}
