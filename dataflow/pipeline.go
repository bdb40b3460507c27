package dataflow

import (
	"context"
	"slices"
	"weak"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// Cache keeps the operators of one plan between its runs, if they only look rows
// up and map them. It holds them weakly, so that an idle statement keeps nothing
// alive that has been dropped. It is for one goroutine at a time.
type Cache struct {
	idle weak.Pointer[pipeline]
	// ran says that the plan has run before, which most never have.
	ran bool
}

// pipeline is a lookup and its maps, ready to run on any snapshot with its topology.
type pipeline struct {
	topology *topology
	run      *run
	lookup   *instance
	// maps are made anew for each run, since expressions are compiled with their parameters.
	maps    []*site
	errors  []*node
	handles map[*arrangement.Arrangement]*arrangement.Handle
	// The operators see these, which each run sets.
	env  Env
	pin  *arrangement.Pin
	emit func(*batch.Batch) error
	self weak.Pointer[pipeline]
}

// LookupUnder returns the lookup of a plan that does nothing else but map its rows, or nil.
func LookupUnder(root plan.Node) *plan.Lookup {
	for {
		m, maps := root.(*plan.Map)
		if !maps {
			lookup, _ := root.(*plan.Lookup)
			return lookup
		}
		root = m.Input
	}
}

// take returns the plan's pipeline for a topology, or nil if it is not to have one.
func (c *Cache) take(q Query, t *topology) *pipeline {
	if c == nil {
		return nil
	}
	p, ran := c.idle.Value(), c.ran
	if *c = (Cache{ran: true}); p != nil && p.topology == t {
		return p
	}
	if !ran || LookupUnder(q.Plan) == nil {
		return nil
	}
	p = &pipeline{topology: t, env: *q.Env, handles: map[*arrangement.Arrangement]*arrangement.Handle{}}
	q.Env, p.self = &p.env, weak.Make(p)
	b := q.build(t, func(b *batch.Batch) error { return p.emit(b) })
	p.run, p.errors = newRun(1, func(_ *node, a *arrangement.Arrangement) *arrangement.Handle { return p.open(a) }), b.upstreamErrors
	p.run.filling = true
	for _, n := range b.added {
		p.maps = append(p.maps, p.run.add(n).sites[0])
	}
	p.lookup, p.maps = p.maps[0].instance, slices.Clip(p.maps[1:len(p.maps)-1])
	return p
}

func (p *pipeline) open(a *arrangement.Arrangement) *arrangement.Handle {
	if p.handles[a] == nil {
		p.handles[a] = arrangement.NewHandle(nil, nil, a, p.pin)
	}
	return p.handles[a]
}

// runOn gives the pipeline back to its cache unless it fails, which may leave rows in its buffers.
func (p *pipeline) runOn(ctx context.Context, pin *arrangement.Pin, q Query, emit func(*batch.Batch) error) error {
	p.run.ctx, p.env, p.pin, p.emit = ctx, *q.Env, pin, emit
	for _, h := range p.handles {
		h.Repin(pin)
	}
	for _, s := range p.maps {
		s.operator = s.create(s)
		s.pusher = s.operator.(pusher)
	}
	err := checkViews(p.errors, p.open, q.Env)
	if err == nil {
		err = p.run.flush(p.lookup)
	}
	if err == nil {
		q.Cache.idle = p.self
	}
	return err
}
