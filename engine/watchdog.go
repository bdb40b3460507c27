package engine

import (
	"context"
	"time"
)

// watchdog cuts a statement short: when its caller's context ends, the engine
// stops, its time is up or memory runs out. Setting one up costs more than a
// lookup does, so one that has not gone off serves the session's next statement.
type watchdog struct {
	// parent is the Done channel of the caller's context.
	parent    <-chan struct{}
	ctx       context.Context
	cancel    context.CancelCauseFunc
	unlink    func() bool
	memory    *memoryGuard
	guarding  bool
	timeLimit *time.Timer
}

// watch returns the watchdog of a statement, for unwatch to take back.
func (s *Session) watch(ctx context.Context, guardMemory bool) *watchdog {
	w, e := s.watchdog, s.engine
	if s.watchdog = nil; w == nil || w.parent != ctx.Done() || w.ctx.Err() != nil {
		w.retire()
		w = &watchdog{parent: ctx.Done()}
		w.ctx, w.cancel = context.WithCancelCause(ctx)
		w.unlink, w.memory = context.AfterFunc(e.ctx, func() { w.cancel(e.Err()) }), e.newMemoryGuard(w.cancel)
	}
	if w.guarding = guardMemory; guardMemory {
		w.memory.start()
	}
	if w.timeLimit = nil; s.timeout > 0 {
		w.timeLimit = time.AfterFunc(s.timeout, func() { w.cancel(context.DeadlineExceeded) })
	}
	return w
}

func (s *Session) unwatch(w *watchdog) {
	quiet := !w.guarding || w.memory.stop()
	if inTime := w.timeLimit == nil || w.timeLimit.Stop(); quiet && inTime && s.watchdog == nil {
		s.watchdog = w
	} else {
		w.retire()
	}
}

func (w *watchdog) retire() {
	if w != nil {
		w.unlink()
		w.cancel(nil)
	}
}
