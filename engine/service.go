package engine

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/internal/remote"
	"github.com/freshet-db/freshet/planner"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/credential"
	"github.com/freshet-db/freshet/sql/types"
)

// service makes the calls of a function in LANGUAGE http, outside any epoch. The requests that keep rows out of
// views are state of the graph, and the results are an input of it, so a service itself has nothing to store.
type service struct {
	connector
	// submitting is held from looking for results until the requests without one are submitted. A result's call stays with the
	// caller until it has been stored and this was free, so no request is made twice.
	submitting sync.Mutex

	// The rest is guarded by the connector's mutex. Caller is nil between runs.
	caller *remote.Caller
	// asked has the requests that statements wait for.
	asked map[*question]bool
	// failing has the views that had failed calls at the epoch surveyed.
	failing  map[catalog.ID]bool
	surveyed int64
}

func (e *Engine) service(id catalog.ID) *service {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.services[id]
}

func (e *Engine) allServices() []*service { return inOrder(&e.mutex, e.services) }

// servicesAmong returns those of the objects that have one.
func (e *Engine) servicesAmong(objects []*catalog.Object) (found []*service) {
	for _, object := range objects {
		if object.Service == nil {
			continue
		}
		if s := e.service(object.ID); s != nil {
			found = append(found, s)
		}
	}
	return found
}

// followServices starts, restarts and stops services for a catalog that has been published. It waits for none.
func (e *Engine) followServices(before, now *catalog.Catalog) {
	changed, dropped := now.Since(before)
	for _, object := range slices.Concat(changed, dropped) {
		present := now.ByID(object.ID)
		switch s := e.service(object.ID); {
		case present == nil || present.Service == nil:
			if s != nil {
				e.mutex.Lock()
				delete(e.services, object.ID)
				e.mutex.Unlock()
				s.update(func() { s.idle = func() bool { return true } })
				s.restart()
			}
		case s == nil:
			s = &service{asked: map[*question]bool{}}
			s.init(e, present, connectorOptions{}, s.run, func() bool { return false })
			e.mutex.Lock()
			e.services[object.ID] = s
			e.mutex.Unlock()
			s.start()
		case present.Service != before.ByID(object.ID).Service:
			s.restart()
		}
	}
}

// haltServices lets the calls in flight be stored, since they are paid for.
func (e *Engine) haltServices() {
	var halting sync.WaitGroup
	for _, s := range e.allServices() {
		halting.Go(s.halt)
	}
	halting.Wait()
}

// sameAnswers reports whether two services differ only in their host and passwords, or in how they are called.
func sameAnswers(a, b *catalog.Service) bool {
	path := func(s *catalog.Service) string {
		if parsed, err := url.Parse(s.Address); err == nil {
			parsed.User, parsed.Scheme, parsed.Host = nil, "http", "host"
			return credential.ConcealURLs(parsed.String())
		}
		return s.Address
	}
	return path(a) == path(b) && !slices.ContainsFunc(remote.FixedOptions, func(name string) bool {
		return a.Options[name] != b.Options[name] || a.Secrets[name] != b.Secrets[name]
	})
}

// describeService returns a function as its caller takes it, with its secrets revealed.
func describeService(cat *catalog.Catalog, function *catalog.Object) (remote.Definition, error) {
	f, secrets := planner.FunctionOf(function), secretOptions(function.Service.Secrets)
	d := remote.Definition{Name: function.Label(), URL: function.Service.Address, Result: shapeOf(f.Result[0].Type)}
	for _, t := range f.Parameters {
		d.Args = append(d.Args, shapeOf(t))
	}
	if result := f.Result[0].Type; result.Kind == types.Embedding && result.Limited {
		d.Dimensions = int(result.Precision)
	}
	values, err := secrets.revealFor(cat, function.ID)
	if d.Options = values.into(function.Service.Options); err == nil {
		err = values.conceal(remote.Check(d))
	}
	return d, err
}

func shapeOf(t types.Type) remote.Shape {
	isNumber := func(k types.Kind) bool { return k.IsInteger() || k.IsFloat() || k == types.Numeric }
	switch {
	case t.Kind.IsString():
		return remote.Text
	case isNumber(t.Kind):
		return remote.Number
	case t.Kind == types.Bool:
		return remote.Boolean
	case t.Kind == types.Embedding, t.Kind == types.Array && t.Element().Kind.IsFloat():
		return remote.Vector
	}
	return remote.Other
}

// run never fails: what stops it, such as a secret that cannot be read, is its trouble until the next attempt.
func (s *service) run(ctx context.Context) error {
	for {
		err := s.serve(ctx)
		if s.update(func() { s.trouble = err }); !pauseBeforeRetry(ctx) {
			return nil
		}
	}
}

func pauseBeforeRetry(ctx context.Context) (goesOn bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Second):
		return true
	}
}

func (s *service) serve(ctx context.Context) error {
	cat := s.engine.catalog.Load()
	function := cat.ByID(s.object.ID)
	if function == nil || function.Service == nil {
		return droppedError(s.object)
	}
	definition, err := describeService(cat, function)
	if err != nil {
		return err
	}
	caller, err := remote.Start(definition, func(outcomes []remote.Outcome) { s.deliver(ctx, function, outcomes) })
	if err != nil {
		return err
	}
	s.update(func() { s.caller, s.trouble = caller, nil })
	defer s.update(func() { s.caller = nil })
	defer caller.Close()
	d := dispatcher{service: s, function: function, caller: caller, submitted: map[dataflow.RequestKey]bool{}}
	for {
		if err := d.dispatch(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.wake:
		case <-d.recheck():
		}
	}
}

func (s *service) deliver(ctx context.Context, function *catalog.Object, outcomes []remote.Outcome) {
	rows := resultRows(function, outcomes)
	for {
		err := s.engine.storeResults(function, rows)
		s.submitting.Lock()
		s.update(func() { s.trouble = err })
		s.submitting.Unlock()
		if err == nil || !pauseBeforeRetry(ctx) {
			s.poke()
			return
		}
	}
}
