package engine

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// This file is how statements wait for services. In the sequencer they must not, so there
// a call without a result fails the request, which is submitted again once it has one.

// question is some calls that a statement waits for.
type question struct {
	function *catalog.Object
	requests requests
}

var errUnanswered = errConflict.WithDetail("It would now make other calls of a function in LANGUAGE http.")

// submit is the engine's, for a request that evaluates the statement's expressions.
func (x *execution) submit(apply func(*epoch) error) error {
	for {
		x.inSequencer, x.unanswered = true, nil
		err := x.engine.submit(x.ctx, x.storingReceipts(apply))
		if x.inSequencer = false; err == nil || len(x.unanswered) == 0 {
			return err
		}
		for _, q := range x.unanswered {
			if err := x.ask(q, nil); err != nil {
				return err
			}
		}
	}
}

// callsServices reports whether the statement's own expressions may.
func (x *execution) callsServices() bool {
	return slices.ContainsFunc(x.reads.expanded, func(id catalog.ID) bool { return x.engine.service(id) != nil })
}

// Answer implements functions.Services.
func (x *execution) Answer(id uint32, c *functions.Call) {
	q, rowsOf := &question{x.catalog.ByID(catalog.ID(id)), requests{}}, map[dataflow.RequestKey][]int32{}
	var key dataflow.RequestKey
	for i, row := range c.Rows {
		if request := c.Args[0].Bytes(int(row)); i == 0 || !bytes.Equal(request, c.Args[0].Bytes(int(c.Rows[i-1]))) {
			key = dataflow.KeyOfRequest(request)
			q.requests[key] = string(request)
		}
		rowsOf[key] = append(rowsOf[key], row)
	}
	err := x.ask(q, func(results *batch.Batch, result int) {
		key, failures := keyOfResult(results, result), &results.Columns[plan.ResultFailure]
		for _, row := range rowsOf[key] {
			if failures.IsNull(result) {
				c.Out.SetFrom(int(row), &results.Columns[plan.ResultValue], result)
			} else {
				c.Fail(row, failedCall(q.function, string(failures.Bytes(result))))
			}
		}
		delete(rowsOf, key)
	})
	for _, rows := range rowsOf {
		for _, row := range rows {
			c.Fail(row, err)
		}
	}
}

// failedCall returns the error of a stored failure, which may name the function already.
func failedCall(function *catalog.Object, failure string) error {
	lead := "function " + function.Label() + " failed: "
	return sqlerr.New(sqlerr.ExternalRoutineException, "%s%s", lead, strings.TrimPrefix(failure, lead)).
		WithHint("Failures are stored like results. CREATE OR REPLACE FUNCTION has them tried again.")
}

// ask returns once it has shown visit, which may be nil, a result for each request.
func (x *execution) ask(q *question, visit func(results *batch.Batch, row int)) error {
	e, missing := x.engine, maps.Clone(q.requests)
	answered := func() (bool, error) {
		snapshot := e.graph.Snapshot()
		defer snapshot.Release()
		if now := catalogOf(snapshot).ByID(q.function.ID); now == nil || now.Service == nil || !sameAnswers(now.Service, q.function.Service) {
			return false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "function %s is not committed as this statement knows it", q.function.Label()).
				WithHint("Its results are stored, so commit its definition before a statement calls it.")
		}
		err := e.takeAnswered(snapshot, q.function, missing, visit)
		return len(missing) == 0, err
	}
	if done, err := answered(); done || err != nil {
		return err
	}
	s := e.service(q.function.ID)
	if q = (&question{q.function, maps.Clone(missing)}); x.inSequencer {
		x.unanswered = append(x.unanswered, q)
	}
	if x.inSequencer || x.ended || s == nil {
		return errUnanswered
	}
	if e.options.Inert {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "function %s is not called while definitions are only checked", q.function.Label())
	}
	s.update(func() { s.asked[q] = true })
	s.poke()
	defer s.poke()
	defer s.update(func() { delete(s.asked, q) })
	return x.awaitService(s, answered)
}

// awaitService returns once check is done or fails, or the service has only failed for a long time.
func (x *execution) awaitService(s *service, check func() (done bool, err error)) error {
	const fewestAttempts = 3
	defer x.waitForConnectors()()
	patience := cmp.Or(x.engine.options.Testing.ServicePatience, time.Minute)
	tick := time.NewTicker(min(patience, 100*time.Millisecond))
	defer tick.Stop()
	progressed, warned := time.Now(), false
	atProgress, _ := s.progress()
	for {
		s.mutex.Lock()
		changed := s.changed
		s.mutex.Unlock()
		if done, err := check(); done || err != nil {
			return err
		}
		switch status, unable := s.progress(); {
		case status.Calls != atProgress.Calls:
			progressed, atProgress = time.Now(), status
		case status.LastError == "":
		case time.Since(progressed) > patience && (unable || status.Retries-atProgress.Retries >= fewestAttempts):
			return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "function %s is stalled: %s", s.object.Label(), status.LastError).
				WithHint("Views catch up by themselves once the cause is fixed. See freshet.calls.")
		case !warned:
			warned = true
			x.notify(Warning, sqlerr.New(sqlerr.Warning, "waiting for function %s: %s", s.object.Label(), status.LastError))
			if err := x.client.Flush(); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-tick.C:
		case <-x.ctx.Done():
			return x.ctx.Err()
		}
	}
}

// awaitCalls returns once the calls that views wait for have been made, and those that their results lead to.
func (x *execution) awaitCalls(services []*service) error {
	e, began := x.engine, x.engine.epoch.Load()
	for round := 0; len(services) > 0 && !e.options.Inert; round++ {
		pending, operators, err := e.pendingCalls(services)
		if err != nil || len(pending) == 0 {
			return err
		}
		// No chain of calls is longer than that, outside a recursion. Later calls are for later rows.
		if round >= operators {
			if written, err := e.writtenSince(x, began); written || err != nil {
				return err
			}
		}
		for s, keys := range pending {
			err := x.awaitService(s, func() (bool, error) {
				snapshot := e.graph.Snapshot()
				defer snapshot.Release()
				for waitlist := snapshot.Waitlist(plan.ID(s.object.ID)); len(keys) > 0; keys = keys[1:] {
					if waits, err := waitlist.IsPending(keys[0]); waits || err != nil {
						return false, err
					}
				}
				return true, nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// pendingCalls lists those of one epoch, and counts the operators that can wait for the services.
func (e *Engine) pendingCalls(services []*service) (pending map[*service][]dataflow.RequestKey, operators int, err error) {
	snapshot := e.graph.Snapshot()
	defer snapshot.Release()
	pending = map[*service][]dataflow.RequestKey{}
	for _, s := range services {
		waitlist, failing := snapshot.Waitlist(plan.ID(s.object.ID)), map[catalog.ID]bool{}
		err := waitlist.Each(0, dataflow.Shards, func(w dataflow.Waiting) error {
			if w.Failure == "" {
				pending[s] = append(pending[s], dataflow.KeyOfRequest(w.Request))
			} else {
				failing[catalog.ID(w.View)] = true
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
		s.noteSurvey(snapshot.Epoch(), failing)
		operators += waitlist.Operators()
	}
	return pending, operators, nil
}

// writtenSince reports whether anything but results has changed after an epoch.
func (e *Engine) writtenSince(x *execution, at int64) (written bool, err error) {
	err = e.submit(x.ctx, func(ep *epoch) error {
		for id, changed := range e.sequencer.changedAt {
			object := ep.catalog.ByID(id)
			written = written || changed > at && (object == nil || object.Service == nil)
		}
		return nil
	})
	return written, err
}

// noteServices follows the wait for a statement's sources. A batch job waits for calls too, and anyone is told of those that failed.
func (x *execution) noteServices() error {
	services := x.engine.servicesAmong(x.reads.inputs)
	if len(services) == 0 {
		return nil
	}
	if x.engine.options.StaticSources {
		if err := x.awaitCalls(services); err != nil {
			return err
		}
	}
	read := x.reads.catalog.Upstream(x.reads.named...)
	for _, s := range services {
		s.mutex.Lock()
		failing := slices.ContainsFunc(read, func(view *catalog.Object) bool { return s.failing[view.ID] })
		s.mutex.Unlock()
		if failing {
			x.notify(Warning, sqlerr.New(sqlerr.Warning, "function %s has failed calls, whose rows are missing from this result", s.object.Label()).
				WithHint("See why with: SELECT * FROM freshet.calls WHERE status = 'failed';"))
		}
	}
	return nil
}
