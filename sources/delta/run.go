package delta

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/freshet-db/freshet/internal/delta"
	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// source is one run. Its head, layout and files are always those that are committed.
type source struct {
	config
	ctx      context.Context
	def      sources.Definition
	settings sources.Settings
	host     sources.Host

	head head
	// layout is nil before the first commit.
	layout *layout
	files  map[string]*file
	// listed says that the log had no gap after the head when it was last listed.
	listed bool
}

// The pause after a failed look doubles up to this, unless poll_interval is longer.
const longestRetry = 5 * time.Second

// Run implements sources.Connector.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	c, err := configure(def)
	if err != nil {
		return err
	}
	c.table.BufferBytes = def.Memory.Buffer(math.MaxInt)
	s := &source{config: c, ctx: ctx, def: def, settings: settings, host: host, files: map[string]*file{}}
	if err := s.restore(); err != nil {
		return err
	}
	for pause := s.poll; ; {
		caughtUp := host.Looking()
		switch err := s.look(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil:
			host.Stalled(nil)
			if caughtUp(); settings.Static {
				return nil
			}
			pause = s.poll
		case !settings.Static && (delta.Passing(err) || settings.OnError == sources.Hold && isBadRow(err)):
			host.Stalled(err)
			s.listed, pause = false, max(min(2*pause, longestRetry), s.poll)
		default:
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-host.Wake():
		case <-time.After(pause):
		}
	}
}

// look brings the source to the table's last version: commit by commit where it
// can, and otherwise in one step.
func (s *source) look() error {
	if s.layout == nil {
		return s.begin()
	}
	tried, err := s.follow()
	if err != nil && !laterVersionMayMend(err) {
		return err
	}
	if err == nil && tried != (delta.Anchor{}) {
		return nil
	}
	latest, snapshotErr := s.table.Snapshot(s.ctx, delta.Latest, delta.ForReading)
	switch {
	case snapshotErr != nil:
		return snapshotErr
	case err != nil && latest.Anchor == tried:
		return err
	}
	return s.jump(latest)
}

// laterVersionMayMend tells trouble with what a version holds, such as a file
// that was vacuumed, from trouble with the store or the engine.
func laterVersionMayMend(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.As(err, new(*sqlerr.Error)) && !delta.Passing(err)
}

// begin reads the first snapshot.
func (s *source) begin() error {
	latest, err := s.table.Snapshot(s.ctx, delta.Latest, delta.ForReading)
	if err != nil {
		return err
	}
	if s.start > 0 {
		if err := s.skipBeforeStart(latest); err != nil {
			return err
		}
	}
	return s.jump(latest)
}

// jump goes straight to a snapshot, which may be of another table.
func (s *source) jump(to *delta.Snapshot) error {
	next := target{head: headOf(to), files: to.Files}
	for name := range s.files {
		if to.Files[name] == nil {
			next.files[name] = nil
		}
	}
	if err := s.advance(next); err != nil {
		return err
	}
	s.listed = true
	return s.finishLoad()
}

func headOf(snapshot *delta.Snapshot) head {
	return head{Version: snapshot.Version, Anchor: snapshot.Anchor, Protocol: snapshot.Protocol, Metadata: snapshot.Metadata}
}

// follow takes the commits after the head. It returns the anchor of the last
// version that it tried, or none if the log does not lead on from the head.
func (s *source) follow() (tried delta.Anchor, _ error) {
	last, err := s.lastVersion()
	if err != nil {
		return tried, err
	}
	for {
		var commit *delta.Commit
		if s.head.Version < last {
			if commit, err = s.table.ReadCommit(s.ctx, s.head.Version+1); err != nil {
				return delta.Anchor{}, err
			}
		}
		// This comes after the read, to show that the commit is of the same table.
		if holds, err := s.table.Holds(s.ctx, s.head.Anchor); err != nil || !holds {
			return delta.Anchor{}, err
		}
		if err := s.finishLoad(); err != nil || commit == nil {
			return s.head.Anchor, err
		}
		next, err := s.targetOf(commit)
		if err == nil {
			err = s.advance(next)
		}
		if err != nil {
			return commit.Anchor, err
		}
	}
}

// lastVersion lists the log only when the source may have missed a lot of it.
func (s *source) lastVersion() (int64, error) {
	if s.listed {
		return s.table.LastAfter(s.ctx, s.head.Version)
	}
	last, err := s.table.LastVersion(s.ctx)
	s.listed = err == nil
	return last, err
}

func (s *source) targetOf(commit *delta.Commit) (target, error) {
	next := target{head: s.head, files: map[string]*delta.Add{}, rearranged: true}
	next.Version, next.Anchor = commit.Version, commit.Anchor
	for _, action := range commit.Actions {
		if action.Protocol != nil {
			next.Protocol = *action.Protocol
		}
		if action.Metadata != nil {
			next.Metadata = *action.Metadata
		}
		if add := action.Add; add != nil {
			name, err := s.table.Name(add.Path)
			if err != nil {
				return next, err
			}
			next.files[name], next.rearranged = add, next.rearranged && !add.DataChange
		}
		if remove := action.Remove; remove != nil {
			name, err := s.table.Name(remove.Path)
			if err != nil {
				return next, err
			}
			if f := s.files[name]; f != nil && remove.Removes(&f.Add) && next.files[name] == nil {
				next.files[name], next.rearranged = nil, next.rearranged && !remove.DataChange
			}
		}
	}
	return next, nil
}
