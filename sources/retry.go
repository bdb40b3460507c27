package sources

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// passing is a failure that may go by itself.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks an error, which may be nil, as one after which Retry tries again.
func Passing(err error) error {
	if err == nil {
		return nil
	}
	return passing{err}
}

// Attempt is one try at reading an upstream for some hosts, which share their Wake.
type Attempt struct {
	// CaughtUp ends the look that began with the attempt.
	CaughtUp func()

	hosts     []Host
	connected bool
}

// Connected says that the upstream can be read again.
func (a *Attempt) Connected() {
	a.connected = true
	for _, host := range a.hosts {
		host.Stalled(nil)
	}
}

// Looking is Host.Looking for all the hosts.
func (a *Attempt) Looking() (caughtUp func()) {
	looks := make([]func(), len(a.hosts))
	for i, host := range a.hosts {
		looks[i] = host.Looking()
	}
	return func() {
		for _, caughtUp := range looks {
			caughtUp()
		}
	}
}

// Retry calls read until it returns anything but a Passing error. After such an error
// the sources are stalled, and wait a little longer each time, or until SYNC. Static ones fail at once.
func Retry(ctx context.Context, static bool, hosts []Host, read func(*Attempt) error) error {
	const first, longest = 50 * time.Millisecond, 5 * time.Second
	for pause := first; ; pause = min(2*pause, longest) {
		a := &Attempt{hosts: hosts}
		a.CaughtUp = a.Looking()
		err := read(a)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		cause, passes := errors.AsType[passing](err)
		if !passes || static {
			return err
		}
		if a.connected {
			pause = first
		}
		for _, host := range hosts {
			host.Stalled(cause.error)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-hosts[0].Wake():
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}
