package engine

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// demand is what one FETCH, or one Execute of a portal, asks of a stream.
type demand struct {
	client Client
	// skip rows are passed over, and then up to rows are sent.
	skip, rows int64
	// whatIsReady ends the demand once a subscription has sent something and has no more for now.
	whatIsReady bool
	// deadline, if set, ends it when a subscription has no more by then.
	deadline time.Time
}

// stream is a statement that runs as a coroutine of its session, and only while
// there is a demand for its rows. In between it holds its place in a batch and
// the state that it reads, and no lock. It is the statement's Client.
type stream struct {
	engine *Engine
	// ctx lasts as long as the stream, and ends with any demand that is cancelled.
	ctx    context.Context
	cancel context.CancelCauseFunc

	// mutex is held while the coroutine runs, since the engine's end stops it too.
	mutex       sync.Mutex
	resume      func() (struct{}, bool)
	stop        func()
	yield       func(struct{}) bool
	ignoreClose func() bool

	demand
	// horizon is the latest epoch when the demand was made, and sent counts its rows.
	horizon, sent int64
	// position counts the rows that have been sent or skipped.
	position int64

	ended bool
	tag   string
	err   error
}

var errStreamClosed = errors.New("the cursor has been closed")

func (e *Engine) newStream(produce func(*stream) (string, error)) *stream {
	s := &stream{engine: e}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.resume, s.stop = iter.Pull(func(yield func(struct{}) bool) {
		s.yield = yield
		s.err = sqlerr.Guard(func() (err error) {
			if s.tag, err = produce(s); errors.Is(err, context.Canceled) {
				err = cmp.Or(context.Cause(s.ctx), err)
			}
			return err
		})
	})
	s.ignoreClose = context.AfterFunc(e.ctx, func() {
		// Once no statement can enter and the last has left, none shares anything with the coroutine.
		_ = e.enter()
		e.users.Wait()
		s.end()
	})
	return s
}

// suspend returns a stream of the execution, which has not begun.
func (x *execution) suspend() *stream {
	return x.engine.newStream(func(s *stream) (string, error) {
		x.ctx, x.cancel, x.client, x.stream = s.ctx, s.cancel, s, s
		return x.runFresh()
	})
}

// opened is called once a statement has the state that it reads, and before it
// computes anything. That is where a stream waits for its first demand.
func (x *execution) opened() error {
	if x.stream == nil {
		return nil
	}
	return x.stream.pause()
}

// take runs the stream until a demand is met, and returns how many rows it sent.
func (s *stream) take(ctx context.Context, d demand) (int64, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if s.err != nil {
		return 0, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the cursor cannot be run").WithDetail("It has failed before.").WithHint("Close it.")
	}
	s.demand, s.horizon, s.sent = d, s.engine.epoch.Load(), 0
	ignoreCancel := context.AfterFunc(ctx, func() { s.cancel(context.Cause(ctx)) })
	_, suspended := s.resume()
	if s.ended, s.client = !suspended, nil; !ignoreCancel() && suspended {
		// The cancellation came just too late to be noticed, but has ended s.ctx.
		s.stop()
		s.err = ctx.Err()
	}
	return s.sent, s.err
}

// pause ends a demand, and returns at the next.
func (s *stream) pause() error {
	if !s.yield(struct{}{}) {
		return errStreamClosed
	}
	return nil
}

func (s *stream) close() {
	s.ignoreClose()
	s.end()
}

func (s *stream) end() {
	s.cancel(errStreamClosed)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.stop()
}

// Rows implements Client.
func (s *stream) Rows(b *batch.Batch) error {
	part := &batch.Batch{Columns: b.Columns, Diffs: make([]int64, b.Len())}
	// row has had taken of its copies.
	for row, taken := 0, int64(0); row < b.Len(); {
		first, before := row, s.sent
		for row < b.Len() && s.skip+s.rows > 0 {
			skipped := min(b.Diffs[row]-taken, s.skip)
			sent := min(b.Diffs[row]-taken-skipped, s.rows)
			s.skip, s.rows, s.sent, s.position = s.skip-skipped, s.rows-sent, s.sent+sent, s.position+skipped+sent
			if part.Diffs[row], taken = sent, taken+skipped+sent; taken == b.Diffs[row] {
				row, taken = row+1, 0
			}
		}
		if s.sent > before {
			if err := s.client.Rows(part); err != nil {
				return err
			}
			clear(part.Diffs[first:min(row+1, b.Len())])
		}
		if s.skip+s.rows == 0 {
			if err := s.pause(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush implements Client. A demand that is about to end needs none.
func (s *stream) Flush() error {
	if s.whatIsReady || s.sent == 0 && !s.deadline.IsZero() {
		return nil
	}
	return s.client.Flush()
}

// Notice implements Client.
func (s *stream) Notice(severity Severity, notice *sqlerr.Error) {
	if s.client != nil {
		s.client.Notice(severity, notice)
	}
}

// CopyIn implements Client.
func (s *stream) CopyIn(context.Context, int) (io.Reader, error) {
	return nil, sqlerr.Unsupported("COPY in a cursor")
}

// caughtUp tells the stream of a subscription that everything up to an epoch has
// been sent, and ends the demand if that meets it. It returns whether the
// subscription should now wait for more, and if so until when at the latest.
func (s *stream) caughtUp(sent int64) (wait bool, until time.Time, err error) {
	switch {
	case sent < s.horizon:
		return false, until, nil
	case s.whatIsReady && s.sent > 0, !s.deadline.IsZero() && !time.Now().Before(s.deadline):
		return false, until, s.pause()
	}
	return true, s.deadline, nil
}
