package dataflow

import (
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// instance is a node within one run.
type instance struct {
	*node
	run   *run
	sites []*site
	// outputs are sent every batch, and switchboards have the other consumers.
	outputs      []edge
	switchboards []*switchboard
	// readers are the joins that an arrange node wakes with its changes.
	readers []*instance
	flushes bool
	// bounded says that its buffers can overflow, and draining that its input is a chunk of a backlog.
	bounded, draining bool
	// muted is set once its view has failed.
	muted bool
	// queued stays set until the step ends.
	queued bool
	// flushCount lets a reader in a loop tell changes that it has seen from new ones.
	flushCount uint64
	// counts says that what it gives changes a view's census, and smallPhases paces the timing of those.
	counts      bool
	smallPhases uint64
	// peak is the most state that it has had, in a query that is observed.
	peak stateSize
}

type edge struct {
	to   *instance
	port int
}

func (in *instance) pendingRows() int {
	total := 0
	for _, s := range in.sites {
		total += s.pending
	}
	return total
}

func (in *instance) clearStep() {
	in.draining = false
	for _, s := range in.sites {
		if s.pending = 0; s.buffered > 0 {
			s.setBuffered(0)
		}
		for i := 0; i < len(s.outboxes) && s.overflowed; i++ {
			s.outboxes[i].overflow.Release()
		}
		s.overflowed = false
		for i := range s.outboxes {
			s.outboxes[i].Reset()
		}
		if len(in.within) > 0 && len(in.state) > 0 && s.worker == 0 {
			for _, h := range s.handles {
				h.EndRound()
			}
		}
		if r, ok := s.operator.(resetter); ok {
			r.reset()
		}
	}
}

// site is an instance on one worker, and all that its operator sees of the rest.
type site struct {
	*instance
	worker     int
	operator   operator
	pusher     pusher
	shedder    shedder
	dispatcher *dispatcher
	// outboxes has the changes bound for each worker.
	outboxes []outbox
	handles  []*arrangement.Handle
	pending  int
	err      error
	// Any goroutine may read these. Busy is in nanoseconds.
	rowsIn, rowsOut, busy atomic.Int64
	// buffered is the size of its input in memory, and overflowed says that some is in files.
	buffered   int64
	overflowed bool
	// worked counts the rows that it has given in the epoch workIn.
	worked, workIn atomic.Int64
	_              arrangement.Apart
}

type outbox struct {
	arrangement.Changes
	overflow arrangement.Overflow
}

// open returns a handle on one of a node's arrangements.
func (s *site) open(n *node, index int) *arrangement.Handle {
	h := s.run.open(n, n.state[index])
	s.handles = append(s.handles, h)
	return h
}

// emit lends a batch to every consumer.
func (s *site) emit(b *batch.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	if err := s.run.ctx.Err(); err != nil {
		return err
	}
	if s.rowsOut.Add(int64(b.Len())); s.run.work.number != 0 && s.health != nil {
		if err := s.countWork(b.Len()); err != nil {
			return err
		}
	}
	if s.counts && s.countsInto != nil {
		s.countsInto.take(b)
	}
	for _, board := range s.switchboards {
		if err := s.dispatch(board, b); err != nil {
			return err
		}
	}
	return s.sendAll(s.outputs, b)
}

func (s *site) sendAll(edges []edge, b *batch.Batch) error {
	for _, e := range edges {
		if err := s.send(e, b); err != nil {
			return err
		}
	}
	return nil
}

// emitAndReset emits a batch that the operator owns, and empties it.
func (s *site) emitAndReset(b *batch.Batch) error {
	err := s.emit(b)
	b.Reset()
	return err
}

// emitIfFull is emitAndReset for a batch that is full.
func (s *site) emitIfFull(b *batch.Batch) error {
	if !b.Full() {
		return nil
	}
	return s.emitAndReset(b)
}

func (s *site) send(e edge, b *batch.Batch) error {
	if e.to.muted {
		return nil
	}
	if e.to.flushes {
		s.wake(e.to, b.Len())
	}
	target := e.to.sites[s.worker]
	target.rowsIn.Add(int64(b.Len()))
	if t := &s.run.timing; t.weight != 0 && b.Len() >= t.fewestRows {
		return target.timed(func(s *site) error { return s.accept(e.port, b) })
	}
	return target.accept(e.port, b)
}

func (s *site) accept(port int, b *batch.Batch) error {
	if err := s.pusher.push(port, b); err != nil || !s.bounded {
		return err
	}
	return s.bound()
}

// wake schedules a flusher, which has so many more rows to work on.
func (s *site) wake(in *instance, rows int) {
	target := in.sites[s.worker]
	if target.pending == 0 {
		s.run.woken[s.worker] = append(s.run.woken[s.worker], in)
	}
	target.pending += rows
}

// outbox returns the buffer for the worker that owns a key.
func (s *site) outbox(key arrangement.Key) *arrangement.Changes {
	return &s.outboxes[key.Worker(len(s.outboxes))].Changes
}

// received is what collect returned, or nothing before it and after the step.
func (s *site) received() *arrangement.Changes { return &s.outboxes[s.worker].Changes }

// collect is the exchange, sorted.
func (s *site) collect() *arrangement.Changes {
	changes := s.exchange()
	changes.Sort()
	return changes
}

// exchange returns what every worker sent to this one.
func (s *site) exchange() *arrangement.Changes {
	changes := s.received()
	for _, sender := range s.sites {
		if sender != s {
			changes.Append(&sender.outboxes[s.worker].Changes)
		}
	}
	return changes
}

// eachRun fetches the entry of each run's key, reusing entries, and calls visit with it.
func eachRun(changes *arrangement.Changes, h *arrangement.Handle, when arrangement.When, entries *[]arrangement.Entry,
	visit func(*arrangement.Run, *arrangement.Entry) error) error {
	for first := 0; first < len(changes.Runs); first += arrangement.FetchSize {
		*entries = changes.Entries(*entries, first)
		if err := h.Fetch(*entries, when); err != nil {
			return err
		}
		for i := range *entries {
			if err := visit(&changes.Runs[first+i], &(*entries)[i]); err != nil {
				return err
			}
		}
	}
	return nil
}
