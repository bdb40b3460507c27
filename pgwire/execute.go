package pgwire

import (
	"bufio"
	"context"
	"errors"
	"os"
	"time"

	"github.com/freshet-db/freshet/engine"
	"github.com/freshet-db/freshet/sql/types"
)

// watchAfter is how long a statement runs before its connection is watched for a hang-up.
const watchAfter = 200 * time.Millisecond

// execute runs a statement for r and returns its tag. A cancel request, a dropped
// connection or Close ends it.
func (c *connection) execute(r *results, run func(context.Context) (string, error)) (string, error) {
	r.ctx = c.startStatement()
	defer c.endStatement()
	c.watchForHangUp()
	tag, err := run(r.ctx)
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

// startStatement returns a context that a cancel request ends, until endStatement.
// It is that of the last statement, unless that was cancelled.
func (c *connection) startStatement() context.Context {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.running = true; c.ctx == nil || c.ctx.Err() != nil {
		c.ctx, c.cancel = context.WithCancel(c.life)
	}
	return c.ctx
}

func (c *connection) endStatement() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.running = false
}

// prepare can be cancelled, since planning read_files looks at the files.
func (c *connection) prepare(statement engine.Statement, parameters []types.Type) (*engine.Prepared, error) {
	defer c.endStatement()
	return c.session.Prepare(c.startStatement(), statement, parameters)
}

// endGroup commits the writes of the statements since the last ReadyForQuery.
func (c *connection) endGroup() error {
	defer c.endStatement()
	return c.session.EndGroup(c.startStatement())
}

func (c *connection) cancelStatement() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.running {
		c.cancel()
	}
}

// hangUpWatch reads ahead of a long statement, and consumes no input.
type hangUpWatch struct {
	timer *time.Timer
	// done receives when the reading has ended.
	done  chan struct{}
	armed bool
}

// watchForHangUp cancels the statement if the client goes away before stopWatching.
func (c *connection) watchForHangUp() {
	w := &c.hangUp
	if w.armed = true; w.timer != nil {
		w.timer.Reset(watchAfter)
		return
	}
	w.done = make(chan struct{}, 1)
	w.timer = time.AfterFunc(watchAfter, func() {
		var err error
		for err == nil {
			_, err = c.reader.Peek(c.reader.Buffered() + 1)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, bufio.ErrBufferFull) {
			c.cancelStatement()
		}
		w.done <- struct{}{}
	})
}

// stopWatching lets the connection be read again.
func (c *connection) stopWatching() {
	if w := &c.hangUp; w.armed && !w.timer.Stop() {
		_ = c.socket.SetReadDeadline(time.Now())
		<-w.done
		_ = c.socket.SetReadDeadline(time.Time{})
	}
	c.hangUp.armed = false
}
