package remote

import (
	"container/heap"
	"encoding/json"
)

// pending is a call from its submission until it is delivered or dropped.
type pending struct {
	key   string
	input json.RawMessage
	// known is the reply of a call that needs no request.
	known   *reply
	arrival uint64
	urgent  bool
	// company is the most calls that its next request may have. A failure that it may have caused halves it.
	company int
	// strikes counts its requests that met an unclearFault.
	strikes   int
	attempts  int
	lastError string

	// queue is where it waits, at position. It is nil while the call is in flight.
	queue    *queue
	position int
	// withdrawn and resubmitted say what was last asked for while it was in flight.
	withdrawn, resubmitted bool
}

// mostStrikes are more than it takes to get a call alone. Calls that have so many take turns, urgent or not.
const mostStrikes = 16

// queue is a heap of calls. Fewer strikes go first, so that a call which always fails falls behind all others;
// then urgent calls, then older ones.
type queue struct {
	calls []*pending
	// probing is set while a request from here is finding out whether failures have ended.
	probing bool
}

func (q *queue) add(p *pending)    { heap.Push(q, p) }
func (q *queue) remove(p *pending) { heap.Remove(q, p.position) }

func (q *queue) Len() int { return len(q.calls) }

func (q *queue) Less(i, j int) bool {
	a, b := q.calls[i], q.calls[j]
	if a.strikes != b.strikes {
		return a.strikes < b.strikes
	}
	if a.urgent != b.urgent && a.strikes < mostStrikes {
		return a.urgent
	}
	return a.arrival < b.arrival
}

func (q *queue) Swap(i, j int) {
	q.calls[i], q.calls[j] = q.calls[j], q.calls[i]
	q.calls[i].position, q.calls[j].position = i, j
}

func (q *queue) Push(value any) {
	p := value.(*pending)
	p.queue, p.position = q, len(q.calls)
	q.calls = append(q.calls, p)
}

func (q *queue) Pop() any {
	last := len(q.calls) - 1
	p := q.calls[last]
	q.calls[last], q.calls, p.queue = nil, q.calls[:last], nil
	return p
}
