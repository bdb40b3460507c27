package dataflow

import (
	"errors"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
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

// backlog is the input that an instance has yet to take, for each worker.
type backlog struct {
	*instance
	parts []backlogPart
}

type backlogPart struct {
	files arrangement.Overflow
	drain *arrangement.Drain
	chunk arrangement.Changes
}

// takeBacklog moves all the input of an instance that has overflowed.
func (r *run) takeBacklog(in *instance) (*backlog, error) {
	if err := r.phase(in, true, (*site).overflow); err != nil {
		return nil, err
	}
	b := &backlog{instance: in, parts: make([]backlogPart, r.workers)}
	for worker := range b.parts {
		part := &b.parts[worker]
		for _, sender := range in.sites {
			part.files.Adopt(&sender.outboxes[worker].overflow)
		}
		part.drain = arrangement.NewDrain(part.files.Files)
		part.drain.Interrupted = r.ctx.Err
	}
	in.clearStep()
	in.shrink()
	return b, nil
}

// nextChunk reads one for each worker, and reports whether any has changes.
func (b *backlog) nextChunk() (found bool, err error) {
	r := b.run
	err = r.phase(b.instance, true, func(s *site) error {
		part := &b.parts[s.worker]
		var cuts func([]byte) bool
		if c, ok := s.operator.(cutter); ok {
			cuts = c.cutsBefore
		}
		part.chunk.Reset()
		return part.drain.Next(&part.chunk, int(r.bufferLimit)/(4*r.workers), cuts)
	})
	for i := range b.parts {
		found = found || b.parts[i].chunk.Len() > 0
	}
	return found, errors.Join(err, r.ctx.Err())
}

// deliver makes the chunk the instance's input. It can be delivered again after a step that failed.
func (b *backlog) deliver() {
	b.draining = true
	// Waking cannot fail.
	_ = b.run.phase(b.instance, false, func(s *site) error {
		s.received().Append(&b.parts[s.worker].chunk)
		s.wake(b.instance, s.received().Len())
		return nil
	})
}

func (b *backlog) release() {
	for i := range b.parts {
		b.parts[i].files.Release()
	}
}

// drainBacklogs takes a step for each chunk of the run's backlogs. The one furthest
// downstream goes first, so that none gets new input before it is through.
func (r *run) drainBacklogs(step func(feed func() error) error) error {
	defer r.dropBacklogs(0)
	for len(r.backlogs) > 0 {
		last := 0
		for i, b := range r.backlogs {
			if b.order > r.backlogs[last].order {
				last = i
			}
		}
		b := r.backlogs[last]
		found, err := b.nextChunk()
		if err == nil && found && !b.muted {
			err = step(func() error {
				b.deliver()
				return nil
			})
		} else {
			r.backlogs[last], r.backlogs[len(r.backlogs)-1] = r.backlogs[len(r.backlogs)-1], b
			r.dropBacklogs(len(r.backlogs) - 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) dropBacklogs(keep int) {
	for _, b := range r.backlogs[keep:] {
		b.release()
	}
	clear(r.backlogs[keep:])
	r.backlogs = r.backlogs[:keep]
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

// changeBuffer is changes that are added up, in memory as far as they fit.
type changeBuffer struct {
	arrangement.Changes
	overflow arrangement.Overflow
}

// bound moves the changes to a file if they pass a limit. After an error they are still in memory.
func (c *changeBuffer) bound(budget *memoryBudget) error {
	if int64(c.Bytes()) <= budget.fillBytes/4 {
		return nil
	}
	return c.overflow.Take(budget.disk.Store, &c.Changes)
}

// take moves the changes of another buffer into c.
func (c *changeBuffer) take(other *changeBuffer) {
	c.Append(&other.Changes)
	c.overflow.Adopt(&other.overflow)
	other.Reset()
}

func (c *changeBuffer) copyFrom(other *changeBuffer) {
	c.Append(&other.Changes)
	for _, f := range other.overflow.Files {
		f.Retain()
		c.overflow.Files = append(c.overflow.Files, f)
	}
}

func (c *changeBuffer) release() {
	c.Reset()
	c.overflow.Release()
}

// seal leaves the changes all in files, or all in memory and sorted.
func (c *changeBuffer) seal(budget *memoryBudget) error {
	if len(c.overflow.Files) > 0 {
		return c.overflow.Take(budget.disk.Store, &c.Changes)
	}
	c.Sort()
	return nil
}

// eachChunk lends visit the changes that have been sealed, sorted and added up, in chunks that end between hashes or where cuts allows.
func (c *changeBuffer) eachChunk(cuts func([]byte) bool, visit func(*arrangement.Changes) error) (err error) {
	if len(c.overflow.Files) == 0 {
		return visit(&c.Changes)
	}
	// The files are as large as memory allowed.
	size := min(c.overflow.Files[len(c.overflow.Files)/2].Size(), 2<<20)
	var chunk arrangement.Changes
	for drain := arrangement.NewDrain(c.overflow.Files); err == nil && drain.More(); chunk.Reset() {
		if err = drain.Next(&chunk, int(size), cuts); err == nil {
			err = visit(&chunk)
		}
	}
	return err
}
