package files

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/internal/format"
	"github.com/freshet-db/freshet/sources"
)

// source is one run of a FILES source. Its picture of the files includes the
// pending change, so after an abort it is loaded again.
type source struct {
	config
	ctx      context.Context
	settings sources.Settings
	host     sources.Host
	memory   *spill.Account
	layout   layout
	watcher  *watcher
	probe    func(*os.File) writer

	files     map[string]*file
	inodes    map[uint64]*file
	lastID    uint64
	bytesRead int64
	backlog   backlog
	// device is that of the root when it last had files.
	device string
	// keys is nil if each row stands for itself.
	keys    *keyIndex
	pending pending

	waits map[string]*wait
	// writers is what notifications last said about some paths.
	writers      map[string]writer
	lastVanished time.Time
	promises     []promise
	stalled      bool
	// examined says that a look has got past its listing since the last retreat.
	examined bool
	// listing is how long the last listing took.
	listing time.Duration

	piece   *format.Piece
	scratch []byte
}

// stall is a failure of the file system, which may pass.
type stall struct{ error }

// Run implements sources.Connector.
func (Connector) Run(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) error {
	s, err := newSource(ctx, def, settings, host)
	if err != nil {
		return err
	}
	return s.run(!settings.Static && !s.pattern.isRemote())
}

func newSource(ctx context.Context, def sources.Definition, settings sources.Settings, host sources.Host) (*source, error) {
	c, err := configure(def)
	if err != nil {
		return nil, err
	}
	c.spec.BufferBytes = def.Memory.Buffer(math.MaxInt)
	s := &source{
		config: c, ctx: ctx, settings: settings, host: host, memory: def.Memory, layout: newLayout(def), probe: probeWriter,
		waits: map[string]*wait{}, writers: map[string]writer{}, piece: format.NewPiece(&c.spec),
	}
	s.pending = pending{host: host, rows: batch.New(s.layout.types)}
	return s, s.load()
}

func (s *source) load() error {
	files, err := loadFiles(s.host)
	if err != nil {
		return err
	}
	device, err := s.host.Get([]byte(deviceKey))
	if err != nil {
		return err
	}
	s.files, s.inodes, s.bytesRead, s.device = map[string]*file{}, map[uint64]*file{}, 0, string(device)
	for _, f := range files {
		if s.lastID, f.stale = max(s.lastID, f.id), s.settings.Resync; !f.Kept {
			s.files[f.path()] = f
			s.restamp(f, f.Stamp)
			s.bytesRead += f.Length
		}
	}
	if foldOf(&s.layout) == nil {
		return nil
	}
	return s.loadKeys(files)
}

func (s *source) run(notified bool) error {
	defer s.pending.abort()
	s.watcher = newWatcher(notified)
	defer s.watcher.close()
	var nextPoll time.Time
	for everything := true; ; {
		paths, directories, lost := s.takeNotices()
		everything = everything || lost || s.stalled || !s.settings.Static && !time.Now().Before(nextPoll)
		err := s.step(everything, paths, directories)
		if everything {
			nextPoll = time.Now().Add(s.pollDelay())
		}
		if s.ctx.Err() != nil {
			return s.ctx.Err()
		}
		if everything = errors.Is(err, errChanged); everything {
			continue
		}
		if err != nil || s.keepPromises() && s.settings.Static {
			return err
		}
		timer := time.NewTimer(time.Until(s.nextLook(nextPoll)))
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-s.host.Wake():
			everything = true
		case <-s.watcher.ready:
		case <-timer.C:
		}
	}
}

// step makes one look, and after a failure that may pass returns to the
// committed state.
func (s *source) step(everything bool, paths, directories []string) (err error) {
	if everything {
		p := promise{caughtUp: s.host.Looking(), made: time.Now()}
		if err = s.lookAtAll(); err == nil {
			p.waits = slices.Collect(maps.Values(s.waits))
			s.promises = append(s.promises, p)
		}
	} else {
		err = s.lookAt(paths, directories)
	}
	var cause stall
	stalled := errors.As(err, &cause)
	if stalled && s.settings.Static {
		return cause.error
	}
	if (stalled || errors.Is(err, errChanged)) && s.ctx.Err() == nil {
		if err := s.retreat(); err != nil {
			return err
		}
		if stalled {
			s.host.Stalled(cause.error)
			s.stalled, err = true, nil
		}
	} else if err == nil && s.stalled {
		s.host.Stalled(nil)
		s.stalled = false
	}
	return err
}

// retreat drops what a failed look left. The next full look makes good the
// promises, since it sees all that they did.
func (s *source) retreat() error {
	s.promises = nil
	clear(s.waits)
	if !s.examined {
		return nil
	}
	s.examined = false
	s.pending.abort()
	return s.load()
}

// keepPromises reports whether any look became wholly committed.
func (s *source) keepPromises() bool {
	before := len(s.promises)
	s.promises = slices.DeleteFunc(s.promises, func(p promise) bool {
		kept := p.kept(s.settings.Static)
		if kept {
			s.settings.Resync = false
			p.caughtUp()
		}
		return kept
	})
	return len(s.promises) < before
}

func (s *source) takeNotices() (paths, directories []string, lost bool) {
	notices, lost := s.watcher.take()
	for path, n := range notices {
		switch {
		case n.directory && n.created && s.pattern.leadsInto(path):
			directories = append(directories, path)
		case n.directory:
			lost = lost || path == s.pattern.root || s.pattern.leadsInto(path)
		case s.pattern.matches(path) || s.files[path] != nil:
			paths, s.writers[path] = append(paths, path), n.writer
		}
	}
	return paths, directories, lost
}

// pollDelay by default keeps polling under a hundredth of the time, or under a
// fifth in a bucket, where it is mostly waiting and no notification comes.
func (s *source) pollDelay() time.Duration {
	switch {
	case s.pollInterval > 0:
		return s.pollInterval
	case s.pattern.isRemote():
		return max(time.Second, 4*s.listing)
	}
	return max(time.Second, 100*s.listing)
}

func (s *source) nextLook(nextPoll time.Time) time.Time {
	if s.settings.Static {
		nextPoll = time.Now().Add(quietTail)
	}
	for _, w := range s.waits {
		if w.due.Before(nextPoll) {
			nextPoll = w.due
		}
	}
	return nextPoll
}
