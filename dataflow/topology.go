package dataflow

import (
	"context"
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
)

// topology is what the graph offers to plans. A published one never changes.
type topology struct {
	relations map[plan.ID]*relation
	indexes   map[plan.ID]*node
	// shared has each relation's arrangements that joins can use.
	shared map[plan.ID][]sharedArrangement
	// constraints has each input's unique indexes.
	constraints map[plan.ID][]*node
}

// relation is a table, a source or a view.
type relation struct {
	// changes emits the relation's changes, and rows holds all of its rows.
	changes, rows *node
	// errors lists the error nodes of the view and of those under it.
	errors []*node
	// onlyGrows is set by PromiseGrowth.
	onlyGrows bool
}

func (t *topology) clone() *topology {
	return &topology{relations: maps.Clone(t.relations), indexes: maps.Clone(t.indexes), shared: maps.Clone(t.shared), constraints: maps.Clone(t.constraints)}
}

func (t *topology) remove(id plan.ID) {
	delete(t.relations, id)
	delete(t.indexes, id)
	delete(t.constraints, id)
	for input, indexes := range t.constraints {
		t.constraints[input] = slices.DeleteFunc(slices.Clone(indexes), func(index *node) bool { return index.owner == id })
	}
}

func (g *Graph) newBuilder(owner plan.ID, env *Env) *builder {
	return &builder{topology: g.topology, owner: owner, env: env, maintained: &g.options, arrangements: g.numbered[owner]}
}

// fill computes a builder's nodes in a step of their own, then attaches them.
func (g *Graph) fill(ctx context.Context, b *builder) error {
	g.clock.Step++
	if err := newRun(g.options.Workers, g.openForFill).fill(ctx, b.added); err != nil {
		return err
	}
	g.attach(b)
	for _, n := range b.added {
		g.endStep(n)
	}
	return nil
}

// attach makes a builder's nodes live.
func (g *Graph) attach(b *builder) {
	for _, n := range b.added {
		g.live.add(n)
	}
	g.owned[b.owner], g.numbered[b.owner] = b.added, b.arrangements
}

// Drop removes a relation or an index that no view reads by name. Those of its
// arrangements that other views share stay until the last of them goes.
func (g *Graph) Drop(id plan.ID) {
	g.Unwatch(id)
	g.topology = g.topology.clone()
	g.topology.remove(id)
	delete(g.numbered, id)
	nodes := g.owned[id]
	delete(g.owned, id)
	for _, n := range slices.Backward(nodes) {
		g.release(n)
	}
}

// release removes a node that has neither an owner nor a user, and then
// whatever only it used.
func (g *Graph) release(n *node) {
	if g.owned[n.owner] == nil {
		g.releaseUnused(n)
	}
}

func (g *Graph) remove(n *node) {
	g.live.remove(n)
	for _, a := range n.state {
		delete(g.undoing, a)
	}
}

func (g *Graph) releaseUnused(n *node) {
	in := g.live.instances[n]
	if in == nil || len(in.outputs)+len(in.readers) > 0 {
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
