package remote

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"time"
)

// schedule decides what is sent when. The Caller's mutex guards it.
//
// A fault of the service pauses the whole function. An unclear one also makes suspects of the request's calls, which from
// then on travel apart from fresh calls, in ever smaller batches. Their further unclear faults pause only the suspects.
// So an outage and an input that always fails need not be told apart.
type schedule struct {
	known, fresh, suspects queue
	// busy counts the batches that are being asked for or delivered.
	busy                   int
	pauseAll, pauseSuspect backoff
	// acquittals counts the suspects' requests that have succeeded in a row, which lets their batches grow back after an outage.
	acquittals      int
	suspectWentLast bool
	// notBefore is what Retry-After has asked for, and nextSlot what the rate limit allows.
	notBefore, nextSlot time.Time
	alarm               *time.Timer
}

// backoff is a pause that doubles with each round of failures.
type backoff struct {
	rounds int
	until  time.Time
}

func (b *backoff) fail(now time.Time) {
	// Requests that were in flight together fail together.
	if now.Before(b.until) {
		return
	}
	const first, longest = 100 * time.Millisecond, 5 * time.Second
	pause := min(first<<min(b.rounds, 16), longest)
	b.rounds, b.until = b.rounds+1, now.Add(pause/2+rand.N(pause/2))
}

// batch is the calls of one request.
type batch struct {
	calls []*pending
	from  *queue
	probe bool
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// retryAt returns the end of the pause that a queue is in, or zero.
func (s *schedule) retryAt(q *queue) time.Time {
	at := latest(s.notBefore, s.pauseAll.until)
	if q == &s.suspects {
		at = latest(at, s.pauseSuspect.until)
	}
	if q == nil || q == &s.known || !at.After(time.Now()) {
		return time.Time{}
	}
	return at
}

func (s *schedule) failing(q *queue) bool {
	return s.pauseAll.rounds > 0 || q == &s.suspects && s.pauseSuspect.rounds > 0
}

func (s *schedule) enqueue(p *pending) {
	switch {
	case p.known != nil:
		s.known.add(p)
	case p.strikes > 0:
		s.suspects.add(p)
	default:
		s.fresh.add(p)
	}
}

// next returns the queue to take a batch from now. Failing that, it returns when to look again, if time alone can help.
func (s *schedule) next(now time.Time) (ready *queue, wake time.Time) {
	if s.known.Len() > 0 {
		return &s.known, wake
	}
	order := [...]*queue{&s.suspects, &s.fresh}
	// Suspects have waited longest. But while they fail they could take every slot of a low rate limit, so then they alternate.
	if s.fresh.Len() > 0 && (s.fresh.calls[0].urgent || s.suspectWentLast && s.failing(&s.suspects)) {
		slices.Reverse(order[:])
	}
	for _, q := range order {
		if q.Len() == 0 || q.probing && s.failing(q) {
			continue
		}
		at := latest(s.retryAt(q), s.nextSlot)
		if !at.After(now) {
			return q, time.Time{}
		}
		if wake.IsZero() || at.Before(wake) {
			wake = at
		}
	}
	return nil, wake
}

// dispatch starts every request that may start. It follows each change that could allow one.
func (c *Caller) dispatch() {
	for !c.closed && c.busy < c.service.concurrency {
		now := time.Now()
		q, wake := c.next(now)
		if q == nil {
			c.wakeAt(wake)
			return
		}
		b := c.take(q)
		if q != &c.known {
			b.probe = c.failing(q)
			q.probing = q.probing || b.probe
			c.nextSlot, c.suspectWentLast = now.Add(c.service.spacing), q == &c.suspects
			c.totals.Requests++
		}
		c.busy++
		c.workers.Go(func() { c.run(b) })
	}
}

func (c *Caller) wakeAt(at time.Time) {
	if c.alarm != nil {
		c.alarm.Stop()
	}
	if !at.IsZero() {
		c.alarm = time.AfterFunc(time.Until(at), func() {
			c.mutex.Lock()
			defer c.mutex.Unlock()
			c.dispatch()
		})
	}
}

// take removes a batch from a queue. A call that is longer than a batch may be goes alone.
func (c *Caller) take(q *queue) batch {
	b, most, growth := batch{from: q}, c.service.batchSize, 0
	if q == &c.suspects {
		growth = min(max(c.acquittals-1, 0), 16)
	}
	var bytes int64
	for q.Len() > 0 {
		p := q.calls[0]
		most, bytes = min(most, p.company<<growth), bytes+int64(len(p.input))+1
		if len(b.calls) > 0 && (len(b.calls) >= most || bytes > c.service.batchBytes) {
			break
		}
		q.remove(p)
		p.attempts++
		b.calls = append(b.calls, p)
	}
	return b
}

// run is the goroutine of a batch.
func (c *Caller) run(b batch) {
	replies := c.answer(b)
	if len(replies) > 0 {
		outcomes := make([]Outcome, len(replies))
		for i, r := range replies {
			outcomes[i] = c.service.outcome(b.calls[i].key, r)
		}
		c.deliver(outcomes)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, r := range replies {
		if p := b.calls[i]; p.resubmitted {
			p.known = &r
			c.enqueue(p)
		} else {
			delete(c.calls, p.key)
		}
	}
	c.busy--
	c.dispatch()
}

// answer returns a reply for each call of a batch, or none if the calls are back in a queue.
func (c *Caller) answer(b batch) []reply {
	var a attempt
	if b.from == &c.known {
		for _, p := range b.calls {
			a.replies = append(a.replies, *p.known)
		}
	} else {
		inputs := make([]json.RawMessage, len(b.calls))
		for i, p := range b.calls {
			inputs[i] = p.input
		}
		a = c.service.ask(c.ctx, inputs)
	}
	if a.fault == inputFault && len(b.calls) == 1 {
		a.replies = []reply{a.problem}
	}
	problem := c.service.explain(a.problem)

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if b.from != &c.known {
		c.learn(b, a, problem)
	}
	for _, p := range b.calls {
		p.resubmitted = false
		if a.replies == nil {
			c.retry(p, a.fault, len(b.calls), problem)
		}
	}
	c.totals.Calls += int64(len(a.replies))
	c.dispatch()
	return a.replies
}

// learn sets the pauses by what came of a request.
func (c *Caller) learn(b batch, a attempt, problem string) {
	now, suspect := time.Now(), b.from == &c.suspects
	if b.probe {
		b.from.probing = false
	}
	if suspect && a.fault == noFault {
		c.acquittals++
	} else if suspect || a.fault == unclearFault {
		c.acquittals = 0
	}
	if a.fault == noFault || a.fault == inputFault {
		if suspect || c.pauseAll.rounds > 0 {
			c.pauseSuspect = backoff{}
		}
		c.pauseAll, c.totals.LastError = backoff{}, ""
		c.totals.Tokens += a.tokens
		return
	}
	if suspect && a.fault == unclearFault {
		c.pauseSuspect.fail(now)
	} else {
		c.pauseAll.fail(now)
	}
	c.notBefore = latest(c.notBefore, now.Add(a.retryAfter))
	c.totals.LastError = problem
	c.totals.Retries++
}

// retry puts a call of a failed request back, unless it has been withdrawn.
func (c *Caller) retry(p *pending, f fault, batchSize int, problem string) {
	if p.withdrawn {
		delete(c.calls, p.key)
		return
	}
	if f != serviceFault {
		p.company = (batchSize + 1) / 2
	}
	if f == unclearFault {
		c.arrivals++
		p.strikes, p.arrival = min(p.strikes+1, mostStrikes), c.arrivals
	}
	p.lastError = problem
	c.enqueue(p)
}
