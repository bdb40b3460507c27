package dataflow

import (
	"context"
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/plan"
)

// object is a relation or an index of a graph.
type object struct {
	Definition
	order uint64
	// nodes are those that it was built with. One that another object uses outlives it.
	nodes  []*node
	health *health
	// arrangements has those that its placement names.
	placement    placement
	arrangements []*arrangement.Arrangement
	// encoded is its record, once a checkpoint has needed that.
	encoded []byte
}

// retired is the state of a node that has been removed, which the epochs up to one may still read.
type retired struct {
	node *node
	last uint64
}

func (g *Graph) newBuilder() *builder {
	return &builder{topology: g.topology, maintained: true, graph: g}
}

// fill computes a builder's nodes from the open epoch, then attaches them.
func (g *Graph) fill(ctx context.Context, b *builder) error {
	state := newPrivateState(g.budget, b.added)
	defer state.release()
	if err := state.newRun(g.options.Workers, g.openLatest).fill(ctx, b.added); err != nil {
		return err
	}
	g.adopt(state)
	g.attach(b)
	return nil
}

// adopt takes the state of nodes that have been filled, and are about to be attached.
func (g *Graph) adopt(state *privateState) {
	g.clock.Step, g.stepped = max(g.clock.Step, state.clock.Step)+1, true
	for _, a := range state.arrangements {
		a.BeginAt(g.clock.Step)
	}
	state.arrangements = nil
	state.set(0)
}

// attach makes a builder's nodes live.
func (g *Graph) attach(b *builder) {
	for _, n := range b.added {
		g.enliven(n)
	}
	g.enrol(b.defined.rows)
	g.lastObject++
	g.objects[b.owner] = &object{Definition: b.definition, order: g.lastObject, nodes: b.added, health: b.health, placement: b.placement, arrangements: b.placed}
}

func (g *Graph) enliven(n *node) {
	g.waitingChanged = g.waitingChanged || n.awaits != nil
	g.live.add(n).muted = n.health.failureAt(g.clock.Step) != nil
	for _, a := range n.state {
		a.MeterInto(&g.budget.resident)
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.arrangements, g.listed[n] = append(g.arrangements, n.state...), g.live.instances[n]
}

// Drop removes a relation or an index that no view reads by name. Those of its
// arrangements that other views share stay until the last of them goes.
func (g *Graph) Drop(id plan.ID) {
	g.Unwatch(id)
	g.topology = g.topology.clone()
	g.topology.remove(id)
	if o := g.objects[id]; o != nil {
		delete(g.objects, id)
		for _, n := range slices.Backward(o.nodes) {
			g.release(n)
		}
	}
}

// release removes a node that has neither an owner nor a user, and then whatever only it used.
func (g *Graph) release(n *node) {
	in := g.live.instances[n]
	if o := g.objects[n.owner]; in == nil || in.hasConsumers() || len(in.readers) > 0 || o != nil && slices.Contains(o.nodes, n) {
		return
	}
	if g.remove(n); n.layout != nil {
		for id, shared := range g.topology.shared {
			if i := slices.IndexFunc(shared, func(s sharedArrangement) bool { return s.node == n }); i >= 0 {
				if g.topology.shared[id] = slices.Delete(slices.Clone(shared), i, i+1); len(shared) == 1 {
					delete(g.topology.shared, id)
				}
			}
		}
	}
	for _, upstream := range slices.Concat(n.inputs, n.reads) {
		g.release(upstream)
	}
}

func (g *Graph) remove(n *node) {
	g.waitingChanged = g.waitingChanged || n.awaits != nil
	g.mutex.Lock()
	delete(g.listed, n)
	g.mutex.Unlock()
	if g.live.remove(n); len(n.state) == 0 {
		return
	}
	for _, a := range n.state {
		delete(g.undoing, a)
		a.MeterInto(nil)
	}
	g.retired = append(g.retired, retired{n, g.publications})
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.arrangements = slices.DeleteFunc(g.arrangements, func(a *arrangement.Arrangement) bool { return slices.Contains(n.state, a) })
}

// releaseRetired gives up the runs that no epoch from a publication on can read.
func (g *Graph) releaseRetired(oldest uint64) {
	for len(g.retired) > 0 && g.retired[0].last < oldest {
		for _, a := range g.retired[0].node.state {
			a.Release()
		}
		g.retired[0], g.retired = retired{}, g.retired[1:]
	}
}
