package remote

import (
	"container/heap"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Call asks for a function's result.
type Call struct {
	Key string
	// Args is a JSON array, which must not change afterwards.
	Args json.RawMessage
	// Urgent calls go first, since someone's query waits.
	Urgent bool
}

// Outcome has either a Result, in which JSON's null is SQL's NULL, or an Err that the call's arguments brought about.
type Outcome struct {
	Key    string
	Result json.RawMessage
	Err    *sqlerr.Error
}

// CallStatus describes a call that has not been delivered.
type CallStatus struct {
	Attempts  int
	InFlight  bool
	LastError string
	// RetryAt is when the pause ends that failures have put it in, or zero.
	RetryAt time.Time
}

// Status describes a Caller.
type Status struct {
	// Queued and InFlight count calls.
	Queued, InFlight int
	// Requests counts those sent, and Retries those of them that met a fault of the service.
	// Calls counts outcomes, and Tokens what the service says that it has used.
	Requests, Calls, Retries, Tokens int64
	// LastError is empty once the service has answered again.
	LastError string
	// RetryAt is when the pause ends that failures have put every queued call in, or zero.
	RetryAt time.Time
}

// Caller makes the calls of one function. It is safe for concurrent use, also from within deliver, except for Close.
type Caller struct {
	service *service
	deliver func([]Outcome)
	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mutex    sync.Mutex
	closed   bool
	calls    map[string]*pending
	arrivals uint64
	totals   Status
	schedule
}

// Start returns an idle Caller. Deliver is called from its goroutines, several at a time, once for each answered request.
// It may block, which takes up that request's share of the concurrency.
func Start(d Definition, deliver func([]Outcome)) (*Caller, error) {
	s, err := newService(d)
	if err != nil {
		return nil, err
	}
	c := &Caller{service: s, deliver: deliver, calls: map[string]*pending{}}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c, nil
}

// Submit queues calls, and never blocks. A key that is queued or in flight is ignored, but may become urgent.
// One whose outcome is being delivered gets that outcome once more, so that it is neither lost nor paid for twice.
func (c *Caller) Submit(calls ...Call) {
	prepared := make([]*pending, len(calls))
	for i, call := range calls {
		p := &pending{key: call.Key, urgent: call.Urgent, company: c.service.batchSize}
		p.input, p.known = c.service.protocol.input(call.Args)
		prepared[i] = p
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.closed {
		return
	}
	for _, p := range prepared {
		earlier := c.calls[p.key]
		if earlier == nil {
			c.arrivals++
			p.arrival, c.calls[p.key] = c.arrivals, p
			c.enqueue(p)
			continue
		}
		earlier.withdrawn, earlier.resubmitted, earlier.urgent = false, true, earlier.urgent || p.urgent
		if earlier.queue != nil {
			heap.Fix(earlier.queue, earlier.position)
		}
	}
	c.dispatch()
}

// Withdraw drops a call unless it is in flight. An answer in flight is still delivered, but a failed attempt is not retried.
func (c *Caller) Withdraw(key string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch p := c.calls[key]; {
	case p == nil:
	case p.queue == nil:
		p.withdrawn, p.resubmitted = true, false
	default:
		p.queue.remove(p)
		delete(c.calls, key)
	}
}

// Call describes a call that is queued or in flight, which it is until deliver returns.
func (c *Caller) Call(key string) (CallStatus, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	p := c.calls[key]
	if p == nil {
		return CallStatus{}, false
	}
	return CallStatus{Attempts: p.attempts, InFlight: p.queue == nil, LastError: p.lastError, RetryAt: c.retryAt(p.queue)}, true
}

// Status returns the present counts.
func (c *Caller) Status() Status {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	status := c.totals
	status.Queued = c.known.Len() + c.fresh.Len() + c.suspects.Len()
	status.InFlight = len(c.calls) - status.Queued
	if c.fresh.Len() > 0 {
		status.RetryAt = c.retryAt(&c.fresh)
	} else if c.suspects.Len() > 0 {
		status.RetryAt = c.retryAt(&c.suspects)
	}
	return status
}

// Capacity returns how many calls are worth having submitted at once: enough to fill every request twice.
// It grows by the calls that may never be answered, so that they cannot crowd out the others.
func (c *Caller) Capacity() int {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	const mostSuspects = 10_000 // In a long outage, every call that is tried becomes one.
	return 2*c.service.batchSize*c.service.concurrency + min(c.suspects.Len(), mostSuspects)
}

// Close gives the requests in flight a moment to be delivered, since they are paid for, then cancels them and waits.
// Queued calls are never sent.
func (c *Caller) Close() {
	c.mutex.Lock()
	c.closed = true
	if c.alarm != nil {
		c.alarm.Stop()
	}
	c.mutex.Unlock()
	const grace = 2 * time.Second
	deadline := time.AfterFunc(grace, c.cancel)
	c.workers.Wait()
	deadline.Stop()
	c.cancel()
}
