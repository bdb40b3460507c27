package engine

import (
	"context"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sinks"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The original of a restored database may have gone on reading and writing after the
// backup, and may still be. So a restored connector stays paused until it is known
// to fit its upstream or destination, and until then removes nothing there when dropped.

func backupTime(epoch int64) string {
	return time.UnixMicro(epoch).UTC().Format("2006-01-02 15:04:05.999999 MST")
}

func (c *connector) alterStatement(action string) string {
	return "ALTER " + strings.ToUpper(string(c.object.Kind)) + " " + quoteName(c.object.Name) + " " + action
}

// cannotResume has the remedy in its message, unless the cause is one that may pass.
func (c *connector) cannotResume(err error) error {
	cause := *sqlerr.From(err)
	cause.Message = "the restored " + string(c.object.Kind) + " " + `"` + c.object.Name + `" stays paused: ` + cause.Message
	if cause.Code == sqlerr.ObjectNotInPrerequisiteState && !strings.Contains(cause.Message, "RESYNC") {
		cause.Message += "; run " + c.alterStatement("RESYNC")
		cause.Hint = "Stop the original server first, if it is still running."
	}
	return &cause
}

// tryRestored is RESUME or RESYNC of a restored source. A source checks its position whenever
// it starts, so this starts it, and pauses it again unless it gets as far as a commit or a look.
func (s *source) tryRestored(x *execution, resync bool) error {
	before := s.currentProgress()
	var look int64
	err := s.whileStopped(func() error {
		if resync {
			if err := s.saveResync(x.ctx, nil); err != nil {
				return err
			}
		}
		s.update(func() { look = s.begun + 1 })
		return s.savePaused(false)
	})
	if err != nil || x.engine.options.Inert {
		return err
	}
	err = s.await(x.ctx, func() (bool, error) {
		switch {
		case s.progress.Restored == 0 || s.done >= look || s.ended():
			return true, nil
		case s.failure != nil:
			return false, s.failure
		}
		return false, s.trouble
	})
	if err == nil {
		if _, serves := s.kind.(sources.Server); serves {
			x.notify(Warning, sqlerr.New(sqlerr.Warning, "source %q lacks any requests that the original accepted after %s", s.object.Name, backupTime(before.Restored)).
				WithHint("Neither RESUME nor RESYNC can ask for them. Have their senders send them again."))
		}
		return s.commit(func(_ *epoch, progress *sourceProgress) error {
			progress.Restored = 0
			return nil
		})
	}
	_ = s.whileStopped(func() error {
		// It fails only if the source is gone, or the engine.
		return s.commit(func(_ *epoch, progress *sourceProgress) error {
			progress.Paused, progress.Resync = true, progress.Resync && before.Resync
			return nil
		})
	})
	if resync || x.ctx.Err() != nil {
		return err
	}
	return s.cannotResume(err)
}

// checkResumable fails unless a sink that is in doubt can go on with neither a gap nor a repeat.
func (s *sink) checkResumable(ctx context.Context) error {
	progress := s.currentProgress()
	if progress.Mending {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the last RESYNC of sink %q did not finish; run %s again", s.object.Name, s.alterStatement("RESYNC"))
	}
	if progress.Restored == 0 {
		return nil
	}
	checker, checks := s.kind.(sinks.Checker)
	if !checks {
		return s.cannotResume(sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "its destination cannot be asked what the original sent after %s", backupTime(progress.Restored)))
	}
	def, values, err := s.revealedDefinition(s.engine.catalog.Load(), progress)
	if err != nil {
		return err
	}
	if err := checker.Check(ctx, def, progress.State, progress.Restored); err != nil {
		return s.cannotResume(values.conceal(err))
	}
	return nil
}
