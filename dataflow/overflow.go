package dataflow

import (
	"errors"
)

// When a run's operators have buffered more than its limit, those that get more move
// it to sorted files. Such an operator then has a backlog, and takes it a chunk at a
// time, in order of key. Every operator's result depends only on the sum of its
// inputs, so those downstream may go on meanwhile.

// ErrTooLarge is the error of a Step that needs to be a StepLarge.
var ErrTooLarge = errors.New("the step has more changes than memory holds")

// shedder holds input outside its outboxes.
type shedder interface {
	heldBytes() int
	// shed moves that input to the outboxes, in a form that it takes from a backlog.
	shed()
	// shrink lets go of its buffers, between steps.
	shrink()
}

// cutter can take the changes of one key in several chunks.
type cutter interface {
	cutsBefore(item []byte) bool
}

// A unique key may have two rows halfway.
func (a *arrange) cutsBefore([]byte) bool { return !a.layout.unique }

// The others retract what they gave for the first part, which a query cannot do.
func (g *orderedGroups) cutsBefore([]byte) bool { return !g.private }
func (t *twoSided) cutsBefore([]byte) bool      { return !t.private }

// A limit's retraction and its successor stay together.
func (t *threshold) cutsBefore(item []byte) bool { return !t.private && item[0] == leftSide }
func (x *expiry) cutsBefore(item []byte) bool    { return !x.private && item[0] == leftSide }

// bound follows a push, and keeps the run's buffers within their limit.
func (s *site) bound() error {
	r, bytes := s.run, 0
	for i := range s.outboxes {
		bytes += s.outboxes[i].Bytes()
	}
	if s.shedder != nil {
		bytes += s.shedder.heldBytes()
	}
	if driver, drives := s.operator.(*recursion); drives || len(s.within) > 0 {
		if drives {
			bytes += driver.arrived.Bytes()
		}
		// A loop cannot put its input off, and needs several times as much to work on it.
		const expansion = 6
		return r.checkLoopGrowth(s.instance, int64(expansion*bytes*r.workers))
	}
	if total := s.setBuffered(int64(bytes)); total <= r.bufferLimit || int64(bytes) <= r.bufferLimit/int64(32*r.workers) {
		return nil
	}
	if !r.overflows {
		return ErrTooLarge
	}
	return s.overflow()
}

// setBuffered returns the run's total.
func (s *site) setBuffered(bytes int64) int64 {
	grown := bytes - s.buffered
	if s.buffered = bytes; s.run.private != nil {
		s.run.budget.transient.Add(2 * grown)
	}
	return s.run.buffered.Add(grown)
}

func (s *site) overflow() error {
	if s.overflowed = true; s.shedder != nil {
		s.shedder.shed()
	}
	for i := range s.outboxes {
		if err := s.outboxes[i].overflow.Take(s.run.budget.disk.Store, &s.outboxes[i].Changes); err != nil {
			return err
		}
	}
	s.setBuffered(0)
	return nil
}

func (in *instance) hasOverflowed() bool {
	for _, s := range in.sites {
		if s.overflowed {
			return true
		}
	}
	return false
}

// shrink lets go of an instance's buffers, between steps.
func (in *instance) shrink() {
	for _, s := range in.sites {
		if clear(s.outboxes); s.shedder != nil {
			s.shedder.shrink()
		}
	}
}

// noteRetained remembers that an instance keeps buffers for so many bytes. Once all that do pass the limit, they let go.
func (r *run) noteRetained(in *instance, bytes int64) {
	if r.retained == nil {
		r.retained = map[*instance]int64{}
	}
	r.retainedBytes += max(bytes-r.retained[in], 0)
	r.retained[in] = max(bytes, r.retained[in])
}

func (r *run) shrinkIfRetaining() {
	if r.retainedBytes <= r.bufferLimit {
		return
	}
	for in := range r.retained {
		in.shrink()
	}
	r.retained, r.retainedBytes = nil, 0
}
