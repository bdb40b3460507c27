package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch/spill"
	"github.com/freshet-db/freshet/sql/catalog"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// connector is the life of a source or a sink: one goroutine that can be
// started and halted, and a state that others can wait on.
type connector struct {
	engine *Engine
	object *catalog.Object
	// release, which may be nil, removes what a dropped connector has made elsewhere. The catalog still has its secrets.
	release func(context.Context, *catalog.Catalog) error
	// work runs until its context ends, it has finished, or it fails.
	work func(context.Context) error
	// idle reports, under mutex, that there is nothing to start.
	idle func() bool
	// wake asks the goroutine not to wait for its next turn.
	wake chan struct{}
	// control orders the ALTERs.
	control sync.Mutex
	// memory has what it holds, and inHand is the bytes of the rows that it has taken and not committed: see connector_memory.go.
	memory *spill.Account
	inHand atomic.Int64

	// mutex guards the fields below, and those of the source or sink that change.
	mutex sync.Mutex
	// changed is closed, and replaced, when any of them does.
	changed chan struct{}
	// options stand in for those of the definition, which ALTER leaves as they were.
	options connectorOptions
	cancel  context.CancelFunc
	running bool
	// pausing keeps the goroutine from starting while an ALTER is being saved.
	pausing bool
	// restarting has the goroutine start again once it has ended.
	restarting bool
	// failure is why work ended, and trouble why it is not getting on for now.
	failure, trouble error
	// overran is set while it is being stopped for its memory.
	overran error
}

func (c *connector) init(e *Engine, object *catalog.Object, options connectorOptions, work func(context.Context) error, idle func() bool) {
	c.engine, c.object, c.options, c.work, c.idle = e, object, options, work, idle
	c.wake, c.changed, c.memory = make(chan struct{}, 1), make(chan struct{}), e.spills.NewAccount()
}

// update changes the state and tells those who wait.
func (c *connector) update(change func()) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// await returns once check, which is called under the mutex, is done or fails.
func (c *connector) await(ctx context.Context, check func() (done bool, err error)) error {
	for {
		c.mutex.Lock()
		done, err := check()
		changed := c.changed
		c.mutex.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *connector) poke() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// start does nothing to a connector that is running, paused, finished or failed.
func (c *connector) start() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.running || c.pausing || c.failure != nil || c.idle() || c.engine.options.Inert || c.engine.enter() != nil {
		return
	}
	ctx, cancel := context.WithCancel(c.engine.ctx)
	c.running, c.cancel, c.overran = true, cancel, nil
	go func() {
		defer c.engine.users.Done()
		defer cancel()
		err := sqlerr.Guard(func() error { return c.work(ctx) })
		if ctx.Err() != nil {
			c.update(func() { err = c.overran })
		}
		if err != nil && c.engine.catalog.Load().ByID(c.object.ID) != nil {
			c.engine.options.Logger.Warn(string(c.object.Kind)+" stopped", "name", c.object.Name, "error", err)
		}
		again := false
		c.update(func() {
			if again, c.restarting, c.running, c.trouble, c.failure = c.restarting, false, false, nil, err; c.overran != nil {
				// It may have come after the memory was released.
				c.memory.Forgive()
			}
		})
		if again {
			c.start()
		}
	}()
}

// stop returns once the goroutine has ended.
func (c *connector) stop() { c.stopWithin(context.Background()) }

func (c *connector) stopWithin(ctx context.Context) {
	_ = c.await(ctx, func() (bool, error) {
		if c.running {
			c.cancel()
		}
		return !c.running, nil
	})
}

// halt stops a connector that has been dropped, for good.
func (c *connector) halt() {
	c.update(func() { c.idle = func() bool { return true } })
	c.stop()
	c.update(func() { c.failure = droppedError(c.object) })
}

// obstacle says, under the mutex, why waiting for the connector is no use, or is nil.
func (c *connector) obstacle(paused bool) error {
	kind, name := c.object.Kind, c.object.Name
	resume := func() string { return c.alterStatement("RESUME") }
	switch {
	case paused:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "%s %q is paused", kind, name).WithHint("Run %s.", resume())
	case c.failure != nil:
		return c.explain("has stopped", c.failure, "Fix the cause, then run "+resume()+".")
	case c.trouble != nil:
		return c.explain("is stalled", c.trouble, "It goes on by itself once the cause is fixed.")
	}
	return nil
}

func (c *connector) explain(state string, err error, advice string) error {
	cause := *explainViewError(err, c.engine.catalog.Load())
	if cause.Code == sqlerr.InternalError {
		cause.Code = sqlerr.ObjectNotInPrerequisiteState
	}
	cause.Message = fmt.Sprintf("%s %q %s: %s", c.object.Kind, c.object.Name, state, cause.Message)
	if !errors.As(err, new(*dataflow.ViewError)) {
		cause.Hint = strings.TrimSpace(cause.Hint + " " + advice)
	}
	return &cause
}

// status returns, under the mutex, the connector's state and error as system tables show them.
func (c *connector) status(paused bool, whenRunning, whenIdle string) (string, error) {
	switch {
	case paused:
		return "paused", nil
	case c.failure != nil:
		return "failed", c.failure
	case c.trouble != nil:
		return "stalled", c.trouble
	case c.running:
		return whenRunning, nil
	}
	return whenIdle, nil
}

// saveProgress commits the engine's own state of a connector, along with
// whatever else prepare does in the same epoch. Once that is published, it
// calls keep under the mutex.
func (c *connector) saveProgress(prepare func(*epoch) (progress any, keep func(), err error)) error {
	return c.engine.submit(c.engine.ctx, func(ep *epoch) error {
		if ep.catalog.ByID(c.object.ID) == nil {
			return droppedError(c.object)
		}
		progress, keep, err := prepare(ep)
		if err != nil {
			return err
		}
		c.putProgress(ep, progress, keep)
		return nil
	})
}

func (c *connector) putProgress(ep *epoch, progress any, keep func()) {
	ep.writer().PutState(uint32(c.object.ID), progressKey, encodeJSON(progress))
	ep.then(func() { c.update(keep) })
}

// whileStopped calls change with the connector stopped, and then starts it, also if it had failed.
func (c *connector) whileStopped(change func() error) error {
	c.update(func() { c.pausing = true })
	c.stop()
	err := change()
	c.update(func() { c.pausing, c.failure = false, nil })
	c.start()
	return err
}

func (c *connector) currentOptions() connectorOptions {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.options
}

func (e *Engine) source(id catalog.ID) *source {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.sources[id]
}

func (e *Engine) sink(id catalog.ID) *sink {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.sinks[id]
}

func (e *Engine) allSources() []*source { return inOrder(&e.mutex, e.sources) }
func (e *Engine) allSinks() []*sink     { return inOrder(&e.mutex, e.sinks) }

func inOrder[T any](mutex *sync.Mutex, byID map[catalog.ID]T) (all []T) {
	mutex.Lock()
	defer mutex.Unlock()
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		all = append(all, byID[id])
	}
	return all
}
