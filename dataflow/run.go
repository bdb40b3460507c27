package dataflow

import (
	"container/heap"
	"context"
	"slices"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// parallelRows is the input at which waking the other workers pays, and awakeRows that at which using them does.
const parallelRows, awakeRows = 1024, 64

// run is a set of instantiated nodes and the way they reach state. The live
// graph is one run; each backfill, query and fork is another.
//
// Batches are pushed through stateless operators on the worker that made them.
// Stateful ones flush in node order, all workers at once, with a barrier after
// each. A small phase runs every worker's part on the calling goroutine.
type run struct {
	workers int
	crew    crew
	// open returns a handle on the state of a node.
	open      func(*node, *arrangement.Arrangement) *arrangement.Handle
	instances map[*node]*instance
	// sweepers lists those of the instances that forget.
	sweepers []*instance
	filling  bool
	// insertOnly says that the run is a query, whose state never sees a retraction.
	insertOnly bool
	ctx        context.Context

	// woken has, for each worker, the flushers that it has sent input to.
	woken [][]*instance
	queue instanceQueue
	// active lists the flushers that had input in this step.
	active []*instance

	// feeding and fed hand out the batches of a step to the workers.
	feeding []*batch.Batch
	fed     atomic.Int64
	// crossings grows when a limit moves past a row, and when a row fails.
	crossings atomic.Int64
	retracted atomic.Int64

	// budget is nil for a run whose buffers have no limit. Past that they overflow, or else the step fails.
	budget      *memoryBudget
	bufferLimit int64
	buffered    atomic.Int64
	overflows   bool
	backlogs    []*backlog
	// retained has the instances that keep large buffers between steps.
	retained      map[*instance]int64
	retainedBytes int64
	// private is set if the run has its state to itself.
	private *privateState
	work    epochWork
	timing  timing
	// counts says that it steps the views themselves, as a fork does not.
	counts bool
	// yields, if set, says when to leave half of the cores free, and progress is told how much of a fill is done.
	yields   func() bool
	progress func(done float64)
}

func newRun(workers int, open func(*node, *arrangement.Arrangement) *arrangement.Handle) *run {
	return &run{workers: workers, open: open, instances: map[*node]*instance{}, woken: make([][]*instance, workers)}
}

// add instantiates a node and connects it to those of its inputs that the run has.
func (r *run) add(n *node) *instance {
	in := &instance{node: n, run: r, sites: make([]*site, r.workers)}
	in.bounded, in.counts = r.budget != nil && len(n.state) > 0, r.counts && n.health != nil
	for port, input := range n.inputs {
		if from := r.instances[input]; from != nil {
			from.connect(edge{to: in, port: port})
		}
	}
	for worker := range in.sites {
		s := &site{instance: in, worker: worker}
		if len(n.state) > 0 {
			s.outboxes = make([]outbox, r.workers)
		}
		s.operator = n.create(s)
		s.pusher, _ = s.operator.(pusher)
		s.shedder, _ = s.operator.(shedder)
		in.sites[worker] = s
	}
	if _, in.flushes = in.sites[0].operator.(flusher); in.flushes {
		for _, read := range n.reads {
			if !r.filling || len(read.within) > 0 {
				r.instances[read].readers = append(r.instances[read].readers, in)
			}
		}
	}
	if r.instances[n] = in; n.kind == forgetKind {
		r.sweepers = append(r.sweepers, in)
	}
	return in
}

// addStandIn instantiates a node without its operator, for the run to give its changes in its place.
func (r *run) addStandIn(n *node) {
	in := &instance{node: n, run: r}
	for worker := range r.workers {
		in.sites = append(in.sites, &site{instance: in, worker: worker, outboxes: make([]outbox, r.workers)})
	}
	r.instances[n] = in
}

// remove takes out a node that nothing in the run is downstream of.
func (r *run) remove(n *node) {
	in := r.instances[n]
	for _, upstream := range slices.Concat(n.inputs, n.reads) {
		from := r.instances[upstream]
		if from == nil {
			// A scan does not keep alive what it read in its fill.
			continue
		}
		from.disconnect(in)
		from.readers = slices.DeleteFunc(from.readers, func(reader *instance) bool { return reader == in })
	}
	delete(r.instances, n)
	delete(r.retained, in)
	r.sweepers = slices.DeleteFunc(r.sweepers, func(sweeper *instance) bool { return sweeper == in })
}

// feedAll feeds those inputs that the run has.
func (r *run) feedAll(t *topology, changes []Change) error {
	r.retracted.Store(0)
	for _, change := range changes {
		var err error
		if relation := t.relations[change.Input]; change.ByKey {
			err = r.retractKeys(relation, change.Batches)
		} else if input := r.instances[relation.changes]; input != nil {
			err = r.feed(input, change.Batches)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func countChanges(batches []*batch.Batch) (rows int) {
	for _, b := range batches {
		rows += b.Len()
	}
	return rows
}

// feed pushes batches out of an input node.
func (r *run) feed(input *instance, batches []*batch.Batch) error {
	r.feeding = batches
	r.fed.Store(0)
	err := r.phase(input, len(batches) > 1 && countChanges(batches) >= parallelRows, feedSite)
	r.feeding = nil
	return err
}

func feedSite(s *site) error {
	for r := s.run; ; {
		next := int(r.fed.Add(1)) - 1
		if next >= len(r.feeding) {
			return nil
		}
		if err := s.emit(r.feeding[next]); err != nil {
			return err
		}
	}
}

// settle flushes operators until none has input.
func (r *run) settle() error {
	for len(r.queue) > 0 {
		if err := r.flushIfWoken(heap.Pop(&r.queue).(*instance)); err != nil {
			return err
		}
	}
	return nil
}

// flushIfWoken passes over an instance without input, which a loop leaves behind.
func (r *run) flushIfWoken(in *instance) error {
	if in.pendingRows() == 0 || in.muted {
		return nil
	}
	if !in.hasOverflowed() {
		return in.blame(r.flush(in))
	}
	b, err := r.takeBacklog(in)
	if err == nil {
		r.backlogs = append(r.backlogs, b)
	}
	return err
}

func (r *run) flush(in *instance) error {
	if in.flushCount++; in.loop != nil {
		return r.iterate(in)
	}
	rows := in.pendingRows()
	parallel := rows >= parallelRows || rows >= awakeRows && r.crew.looking.Load() > 0
	if _, seals := in.sites[0].operator.(sealer); seals {
		if err := r.phase(in, parallel, sealSite); err != nil {
			return err
		}
	}
	return r.phase(in, parallel, flushSite)
}

func sealSite(s *site) error {
	s.operator.(sealer).seal()
	return nil
}

func flushSite(s *site) error { return s.operator.(flusher).flush() }

// phase does work at each site of an instance, and queues what that woke.
func (r *run) phase(in *instance, parallel bool, work func(*site) error) error {
	var err error
	r.timing.begin(in, parallel)
	goroutines := r.workers
	if parallel && r.yields != nil && r.yields() {
		goroutines /= 2
	}
	if parallel && goroutines > 1 {
		err = r.crew.do(in.sites, work, goroutines)
	} else {
		for i := 0; i < len(in.sites) && err == nil; i++ {
			err = guarded(in.sites[i], work)
		}
	}
	for worker, woken := range r.woken {
		for _, next := range woken {
			if !next.queued {
				next.queued = true
				r.active = append(r.active, next)
				heap.Push(&r.queue, next)
			}
		}
		r.woken[worker] = woken[:0]
	}
	return err
}

// endStep clears the buffers of the operators that were active.
func (r *run) endStep() {
	const noticeable = 32 << 10
	large := r.buffered.Load() >= noticeable
	for _, in := range r.active {
		for i, bytes := 0, int64(0); large && i < len(in.sites); i++ {
			if bytes += in.sites[i].buffered; bytes >= noticeable {
				r.noteRetained(in, bytes)
			}
		}
		in.clearStep()
		in.queued = false
	}
	r.shrinkIfRetaining()
	clear(r.active)
	r.active, r.queue = r.active[:0], r.queue[:0]
}

// instanceQueue is a heap by node order.
type instanceQueue []*instance

func (q instanceQueue) Len() int           { return len(q) }
func (q instanceQueue) Less(i, j int) bool { return q[i].order < q[j].order }
func (q instanceQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *instanceQueue) Push(in any)       { *q = append(*q, in.(*instance)) }

func (q *instanceQueue) Pop() any {
	last := len(*q) - 1
	in := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return in
}
