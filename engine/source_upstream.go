package engine

import (
	"context"
	"slices"
	"sync"

	"github.com/freshet-db/freshet/sources"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// upstream runs the sources that a sources.Sharer reads together. Each keeps a
// goroutine of its own, which only joins and waits, so that it is paused, altered
// and dropped like any other. The shared run starts again at each such change.
type upstream struct {
	engine *Engine
	kind   sources.Sharer
	wake   chan struct{}

	// mutex orders restarts.
	mutex sync.Mutex
	// halt ends the present run and waits for it, or is nil.
	halt func()
}

type upstreamName struct{ kind, name string }

func (e *Engine) upstreamOf(kind sources.Sharer, def sources.Definition) *upstream {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	name := upstreamName{def.Kind, kind.Upstream(def)}
	if e.upstreams[name] == nil {
		e.upstreams[name] = &upstream{engine: e, kind: kind, wake: make(chan struct{}, 1)}
	}
	return e.upstreams[name]
}

func (u *upstream) sources() []*source {
	return slices.DeleteFunc(u.engine.allSources(), func(s *source) bool { return s.upstream != u })
}

// join has a source read until ctx ends or it is ended. Nothing is committed for it afterwards.
func (u *upstream) join(ctx context.Context, s *source) error {
	ended := make(chan error, 1)
	u.restart(func() { s.update(func() { s.joined = ended }) })
	defer u.restart(func() { s.update(func() { s.joined = nil }) })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-ended:
		return err
	}
}

// restart calls between while nothing runs.
func (u *upstream) restart(between func()) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if u.halt != nil {
		u.halt()
	}
	between()
	if u.halt = nil; u.engine.enter() != nil {
		return
	}
	ctx, cancel := context.WithCancel(u.engine.ctx)
	done := make(chan struct{})
	u.halt = func() { cancel(); <-done }
	go func() {
		defer u.engine.users.Done()
		defer close(done)
		u.run(ctx, cancel)
	}()
}

func (u *upstream) run(ctx context.Context, cancel context.CancelFunc) {
	// One whose CREATE has not been published yet joins when it has.
	cat := u.engine.catalog.Load()
	all := slices.DeleteFunc(u.sources(), func(s *source) bool { return cat.ByID(s.object.ID) == nil })
	if !slices.ContainsFunc(all, (*source).hasJoined) {
		return
	}
	defer func() {
		for _, s := range all {
			s.releaseMemory()
		}
	}()
	var members []sources.Member
	var active []*sourceHost
	for _, s := range all {
		if s.awaitJoining(ctx) != nil {
			return
		}
		member := sources.Member{Resting: !s.hasJoined(), End: func(error) {}}
		host, err := s.newHost(ctx, member.Resting)
		if err != nil {
			s.end(err)
			return
		}
		if member.Definition, member.Settings, member.Host = host.def, host.settings, host; !member.Resting {
			member.End, active = func(err error) { cancel(); s.end(host.revealed.conceal(err)) }, append(active, host)
		}
		members = append(members, member)
	}
	if len(active) == 0 {
		return
	}
	err := sqlerr.Guard(func() error { return u.kind.RunShared(ctx, members) })
	for _, host := range active {
		// A commit fails if one of its sources has been dropped, whose leaving starts the others again.
		if err = host.revealed.conceal(err); ctx.Err() != nil || u.engine.source(host.source.object.ID) == nil {
			return
		}
	}
	for _, host := range active {
		host.source.end(err)
	}
}

// awaitJoining starts a source and waits until it has joined, unless it is to rest. If
// the others went ahead without it, views would show parts of transactions.
func (s *source) awaitJoining(ctx context.Context) error {
	awaitsItsViews := s.settings.Unstored && s.engine.isDeferred()
	if !awaitsItsViews {
		s.start()
	}
	return s.await(ctx, func() (bool, error) {
		return s.joined != nil || !s.running && !s.pausing && (s.failure != nil || s.idle() || awaitsItsViews), nil
	})
}

func (s *source) hasJoined() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.joined != nil
}

// end makes join return.
func (s *source) end(err error) {
	s.update(func() {
		if s.joined != nil {
			s.joined <- err
			s.joined = nil
		}
	})
}

// release follows the dropping of one of the sources.
func (u *upstream) release(ctx context.Context, def sources.Definition) (err error) {
	u.restart(func() {
		if len(u.sources()) == 0 {
			err = u.kind.Release(ctx, def)
		}
	})
	return err
}
