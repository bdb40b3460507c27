package cdc

import (
	"context"
	"sync"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Stream is an open change stream. Receive has a goroutine of its own, as do Head and Check together.
type Stream interface {
	// Receive returns the next message, which it gives up.
	Receive() ([]byte, error)
	// Interrupt makes Receive fail, now and from now on.
	Interrupt()
	// Apply edits tables as a message says, and calls the group's Begin and Reach.
	Apply(ctx context.Context, message []byte) error
	// Committed is called when the Stored positions of some tables have moved.
	Committed()
	// Head returns a position that covers all that is committed upstream, and that the stream will soon reach.
	Head(ctx context.Context) (Position, error)
	// Check looks for changes to the tables that the stream does not tell of.
	Check(ctx context.Context) error
}

// pulse is how often idle tables store their positions, and the upstream is checked.
const pulse = time.Second

// Follow applies a stream that starts at a position, until there is an error.
func (g *Group) Follow(ctx context.Context, stream Stream, from Position) error {
	g.stream = stream
	ctx, cancel := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stream.Interrupt()
	defer cancel(nil)
	messages, looks := newQueue(), make(chan look)
	helpers.Go(func() { cancel(sqlerr.Guard(func() error { return messages.fill(ctx, stream.Receive) })) })
	helpers.Go(func() { cancel(sqlerr.Guard(func() error { return g.watch(ctx, looks) })) })
	ticker := time.NewTicker(pulse)
	defer ticker.Stop()

	err := g.Reach(from)
	for err == nil {
		if err = g.settle(); err != nil {
			break
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-ticker.C:
			g.saveAll = true
		case l := <-looks:
			g.looks = append(g.looks, l)
		case <-messages.ready:
			// All that came during the last commit goes into the next.
			taken := messages.take()
			for i := 0; i < len(taken) && err == nil; i++ {
				err = stream.Apply(ctx, taken[i])
			}
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watch begins a look whenever one is asked for, and checks the upstream meanwhile.
func (g *Group) watch(ctx context.Context, looks chan<- look) error {
	for caughtUp := g.attempt.CaughtUp; ; {
		var head Position
		var err error
		if caughtUp != nil {
			if head, err = g.stream.Head(ctx); err != nil {
				return err
			}
		}
		began := time.Now()
		if err := g.stream.Check(ctx); err != nil {
			return err
		}
		if g.postponed != nil {
			g.postponed.stall()
		}
		// Many tables are checked less often, so as to take a small share of the upstream's time.
		rest := max(pulse, 50*time.Since(began))
		if caughtUp != nil {
			select {
			case looks <- look{head, caughtUp}:
			case <-ctx.Done():
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-g.Tables[0].Host.Wake():
			caughtUp = g.attempt.Looking()
		case <-time.After(min(rest, time.Minute)):
			caughtUp = nil
		}
	}
}

// Attended calls work, which may rightly be silent for long, and cancels it once ping fails.
func Attended(ctx context.Context, ping, work func(context.Context) error) error {
	attended, cancel := context.WithCancelCause(ctx)
	var pinging sync.WaitGroup
	defer pinging.Wait()
	defer cancel(nil)
	pinging.Go(func() {
		for {
			select {
			case <-attended.Done():
				return
			case <-time.After(pulse):
			}
			// A ping that was cut short would cost its connection.
			if err := sqlerr.Guard(func() error { return ping(ctx) }); err != nil {
				cancel(err)
			}
		}
	})
	err := work(attended)
	if err != nil && attended.Err() != nil {
		return context.Cause(attended)
	}
	return err
}
