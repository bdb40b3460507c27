package pgwire

import (
	"bufio"
	"context"
	"errors"
	"os"
	"time"
)

// watchAfter is how long a statement runs before its connection is watched for a hang-up.
const watchAfter = 200 * time.Millisecond

// execute runs a statement for r and returns its tag. A cancel request, a dropped
// connection or Close ends it.
func (c *connection) execute(r *results, run func(context.Context) (string, error)) (string, error) {
	ctx, cancel := c.cancellable()
	defer cancel()
	r.ctx, r.stopWatching = ctx, c.watchForHangUp(cancel)
	tag, err := run(ctx)
	if r.stopWatching(); r.stopCopy != nil {
		r.stopCopy()
	}
	if err != nil {
		return "", err
	}
	if r.begin(); r.copy != nil {
		r.endCopyOut()
	}
	return tag, nil
}

// cancellable returns a context that a cancel request ends.
func (c *connection) cancellable() (ctx context.Context, cancel context.CancelFunc) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ctx, c.cancel = context.WithCancel(c.server.ctx)
	return ctx, c.cancel
}

// endGroup commits the writes of the statements since the last ReadyForQuery.
func (c *connection) endGroup() error {
	ctx, cancel := c.cancellable()
	defer cancel()
	return c.session.EndGroup(ctx)
}

func (c *connection) cancelStatement() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.cancel != nil {
		c.cancel()
	}
}

// watchForHangUp calls hungUp if the client goes away before stop, after which
// the connection may be read again. It consumes no input.
func (c *connection) watchForHangUp(hungUp func()) (stop func()) {
	done, stopped := make(chan struct{}), false
	timer := time.AfterFunc(watchAfter, func() {
		defer close(done)
		var err error
		for err == nil {
			_, err = c.reader.Peek(c.reader.Buffered() + 1)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
			hungUp()
		}
	})
	return func() {
		if !stopped && !timer.Stop() {
			_ = c.socket.SetReadDeadline(time.Now())
			<-done
			_ = c.socket.SetReadDeadline(time.Time{})
		}
		stopped = true
	}
}
