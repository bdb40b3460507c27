package dataflow

import (
	"errors"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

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
