package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/storage"
)

// sequencer gathers whatever is waiting into the next epoch. It has no goroutine
// and waits for no timer: a caller who finds it idle leads an epoch at once, and those who
// arrive meanwhile share the next, and its one sync.
type sequencer struct {
	mutex   sync.Mutex
	waiting []*request
	busy    bool
	// headStart is that of the transaction whose steps the graph has, if any. Only the leader sets it.
	headStart atomic.Pointer[headStart]

	// The fields below belong to the leader.

	// records has what the data directory holds for each object.
	records map[catalog.ID]*objectRecord
	// changedAt has the last epoch that changed each table and source.
	changedAt   map[catalog.ID]int64
	logs        map[catalog.ID]*changeLog
	unnamed     map[catalog.ID]unnamedView
	lastUnnamed catalog.ID
	stepper     stepper
	clock       clock
	// unrelieved is why memory could not be brought within the budget, or nil.
	unrelieved error
}

func (s *sequencer) init() {
	s.lastUnnamed = clockRelation.ID
	s.changedAt, s.logs, s.unnamed = map[catalog.ID]int64{}, map[catalog.ID]*changeLog{}, map[catalog.ID]unnamedView{}
}

type request struct {
	apply func(*epoch) error
	// headStart, if set, is one that apply goes on from. It leaves the graph without one.
	headStart *headStart
	err       error
	// wake receives true when the request is to lead, and false when it is done.
	wake chan bool
}

// epoch is the open epoch, as a request sees it. A request that fails leaves it
// as it was, so it writes only after the last thing that can fail.
type epoch struct {
	time    int64
	catalog *catalog.Catalog
	write   *storage.Epoch
	// avoidable has the change sets that a checkpoint may stand in for, and that the write may lack.
	avoidable []*changeSet
	// used says that the epoch has something to publish.
	used bool
	// sealed keeps later requests out.
	sealed bool
	// ticks has the clock move even if the epoch is not used.
	ticks bool
	// keepsUp has upkeep follow even then.
	keepsUp bool
	// redefines says that the graph has gained operators, which only a checkpoint can record, and drops that objects have gone.
	redefines, drops bool
	// broken, if set, is why it can be neither committed nor taken back.
	broken error
	// afterwards runs, in order, once the epoch is published.
	afterwards []func()
}

// errNeedsNewEpoch makes the sequencer apply a request again, first in an epoch.
var errNeedsNewEpoch = errors.New("the request must come first in its epoch")

// requireUnused is for a request that is slow, or may have to roll its epoch back.
func (ep *epoch) requireUnused() error {
	if ep.used {
		return errNeedsNewEpoch
	}
	return nil
}

// writer returns the epoch's write to storage, and so commits it to being published.
func (ep *epoch) writer() *storage.Epoch {
	ep.used = true
	return ep.write
}

func (ep *epoch) then(action func()) {
	ep.used, ep.afterwards = true, append(ep.afterwards, action)
}

// submit has the sequencer call apply, and returns once its epoch is durable and
// visible. Ending ctx withdraws a request that is still waiting.
func (e *Engine) submit(ctx context.Context, apply func(*epoch) error) error {
	return e.submitRequest(ctx, &request{apply: apply})
}

func (e *Engine) submitRequest(ctx context.Context, own *request) error {
	s := &e.sequencer
	s.mutex.Lock()
	s.waiting = append(s.waiting, own)
	if s.busy {
		own.wake = make(chan bool, 1)
		s.mutex.Unlock()
		if lead := s.await(ctx, own); !lead {
			return own.err
		}
		s.mutex.Lock()
	}
	s.busy = true
	requests := s.waiting
	s.waiting = nil
	s.mutex.Unlock()

	taken := e.runEpoch(requests)

	for _, r := range requests[1:taken] {
		r.wake <- false
	}
	s.handOver(requests[taken:])
	return own.err
}

// handOver ends a leader's turn, and puts the requests that it has left first.
func (s *sequencer) handOver(left []*request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.waiting = append(left, s.waiting...)
	if s.busy = len(s.waiting) > 0; s.busy {
		s.waiting[0].wake <- true
	}
}

// ifIdle calls action as the leader, between epochs, unless there is one.
func (s *sequencer) ifIdle(action func()) {
	s.mutex.Lock()
	wasBusy := s.busy
	s.busy = true
	s.mutex.Unlock()
	if !wasBusy {
		defer s.handOver(nil)
		action()
	}
}

func (s *sequencer) await(ctx context.Context, r *request) (lead bool) {
	select {
	case lead = <-r.wake:
		return lead
	case <-ctx.Done():
	}
	s.mutex.Lock()
	i := slices.Index(s.waiting, r)
	if i >= 0 && len(r.wake) == 0 {
		s.waiting, r.err = slices.Delete(s.waiting, i, i+1), ctx.Err()
		s.mutex.Unlock()
		return false
	}
	s.mutex.Unlock()
	return <-r.wake
}

// runEpoch applies requests in order and publishes them. It returns how many it
// took, which is at least one.
func (e *Engine) runEpoch(requests []*request) (taken int) {
	if err := e.Err(); err != nil {
		return failAll(requests, err)
	}
	if requests[0].headStart != e.sequencer.headStart.Load() {
		e.takeBackHeadStart()
	}
	ep := &epoch{time: max(e.now(), e.epoch.Load()+1), catalog: e.catalog.Load()}
	ep.write = e.store.Begin(ep.time)
	for ; taken < len(requests) && !ep.sealed; taken++ {
		r := requests[taken]
		if r.err = sqlerr.Guard(func() error { return r.apply(ep) }); errors.Is(r.err, errNeedsNewEpoch) {
			break
		}
	}
	if ep.used || ep.ticks {
		e.tryToMoveClock(ep)
	}
	if !ep.used {
		if e.graph.HasStepped() {
			// Steps that changed nothing, as of a clock that stays empty, are not worth an epoch.
			e.graph.Rollback()
		}
		if ep.write.Abandon(); ep.keepsUp {
			e.keepUpIfNeeded()
		}
		return taken
	}
	if err := sqlerr.Guard(func() error { return e.commit(ep) }); err != nil {
		// Memory is ahead of the disk, and only a restart can tell which epochs hold.
		e.options.Logger.Error("stopping, because an epoch could not be committed", "error", err)
		e.stop(storageFailure(err))
		failAll(requests[:taken], e.Err())
	}
	return taken
}

func failAll(requests []*request, err error) int {
	for _, r := range requests {
		r.err = err
	}
	return len(requests)
}

func (e *Engine) commit(ep *epoch) error {
	outputs, err := e.graph.Outputs()
	if err := cmp.Or(ep.broken, err); err != nil {
		return err
	}
	for _, failed := range e.graph.Failures() {
		explained := explainViewError(failed, ep.catalog)
		e.options.Logger.Warn("a view has failed", "where", explained.Where, "error", explained)
	}
	counted := e.sequences.save(ep.write)
	if err := e.commitToStore(ep, outputs); err != nil {
		return err
	}
	e.sequences.saved.Store(counted)
	e.publish(ep.time, ep.catalog, outputs)
	for _, action := range ep.afterwards {
		action()
	}
	e.keepUp()
	return nil
}

// publish shows an epoch to readers first and to followers next, so whoever
// hears of a change can read it. The engine's epoch moves last, so every change
// log is complete up to it.
func (e *Engine) publish(at int64, cat *catalog.Catalog, outputs []dataflow.Output) {
	e.graph.Publish(at, cat)
	e.followAccess(e.catalog.Swap(cat), cat)
	for _, output := range outputs {
		e.sequencer.logs[catalog.ID(output.Relation)].append(at, output)
	}
	if e.epoch.Store(at); e.graph.WaitingChanged() {
		for _, s := range e.allServices() {
			s.poke()
		}
	}
}

// tick publishes an empty epoch if the latest is older than age, so that
// followers can report progress. It gives up on a sequencer that stays busy for as long.
func (e *Engine) tick(ctx context.Context, age time.Duration) error {
	stale := func() bool { return e.now()-e.epoch.Load() >= age.Microseconds() }
	if !stale() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, age)
	defer cancel()
	err := e.submit(ctx, func(ep *epoch) error {
		// Sealed, it waits for no slow request that came after it.
		ep.used, ep.sealed = ep.used || stale(), true
		return nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil
	}
	return err
}

// now returns microseconds since 1970.
func (e *Engine) now() int64 {
	if clock := e.options.Testing.Now; clock != nil {
		return clock()
	}
	return time.Now().UnixMicro()
}
