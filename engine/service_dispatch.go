package engine

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/internal/remote"
	"github.com/freshet-db/freshet/sql/catalog"
)

// dispatcher keeps a caller's queue full of the requests that are wanted, and free of others.
type dispatcher struct {
	*service
	function  *catalog.Object
	caller    *remote.Caller
	submitted map[dataflow.RequestKey]bool
	// shard is where the search for requests goes on, and more says that it has not seen them all.
	shard int
	more  bool
}

// recheck is for the room that a queue gains with no result, as when calls that keep failing are set aside.
func (d *dispatcher) recheck() <-chan time.Time {
	if !d.more {
		return nil
	}
	return time.After(100 * time.Millisecond)
}

func (d *dispatcher) dispatch() error {
	d.submitting.Lock()
	defer d.submitting.Unlock()
	snapshot := d.engine.graph.Snapshot()
	defer snapshot.Release()
	if now := catalogOf(snapshot).ByID(d.function.ID); now == nil || now.Service != d.function.Service {
		// It is about to be restarted.
		return nil
	}
	urgent, err := d.unanswered(snapshot)
	if err != nil {
		return err
	}
	waitlist := snapshot.Waitlist(plan.ID(d.function.ID))
	for key := range d.submitted {
		if _, known := d.caller.Call(string(key[:])); !known {
			delete(d.submitted, key)
		} else if pending, err := waitlist.IsPending(key); err != nil {
			return err
		} else if !pending && urgent[key] == "" {
			d.caller.Withdraw(string(key[:]))
			delete(d.submitted, key)
		}
	}
	var calls []remote.Call
	for key, request := range urgent {
		calls, d.submitted[key] = append(calls, remote.Call{Key: string(key[:]), Args: []byte(request), Urgent: true}), true
	}
	d.caller.Submit(calls...)
	return d.topUp(waitlist, snapshot.Epoch())
}

// unanswered returns the requests that statements wait for, and that have no result.
func (d *dispatcher) unanswered(snapshot *dataflow.Snapshot) (requests, error) {
	all := requests{}
	d.mutex.Lock()
	for q := range d.asked {
		maps.Copy(all, q.requests)
	}
	d.mutex.Unlock()
	return all, d.engine.takeAnswered(snapshot, d.function, all, nil)
}

var errQueueIsFull = errors.New("the caller has enough to do")

// topUp waits until there is room for whole batches, and then goes round the shards until it is filled.
func (d *dispatcher) topUp(waitlist *dataflow.Waitlist, epoch int64) error {
	capacity := d.caller.Capacity()
	if d.more = true; len(d.submitted) > capacity/2 && d.caller.Status().Queued > 0 {
		return nil
	}
	var calls []remote.Call
	defer func() { d.caller.Submit(calls...) }()
	failing := map[catalog.ID]bool{}
	for range dataflow.Shards {
		err := waitlist.Each(d.shard, d.shard+1, func(w dataflow.Waiting) error {
			switch key := dataflow.KeyOfRequest(w.Request); {
			case w.Failure != "":
				failing[catalog.ID(w.View)] = true
			case d.submitted[key]:
			case len(d.submitted) >= capacity:
				return errQueueIsFull
			default:
				calls, d.submitted[key] = append(calls, remote.Call{Key: string(key[:]), Args: slices.Clone(w.Request)}), true
			}
			return nil
		})
		if errors.Is(err, errQueueIsFull) {
			return nil
		} else if err != nil {
			return err
		}
		d.shard = (d.shard + 1) % dataflow.Shards
	}
	d.more = false
	d.noteSurvey(epoch, failing)
	return nil
}

func (s *service) noteSurvey(epoch int64, failing map[catalog.ID]bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if epoch >= s.surveyed {
		s.surveyed, s.failing = epoch, failing
	}
}
