package dataflow

import (
	"maps"
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Atomically calls change first in an epoch. After an error the graph is as it
// was, whatever change has stepped, added, replaced or dropped.
func (g *Graph) Atomically(change func() error) error {
	topology, objects, watched, live := g.topology, maps.Clone(g.objects), maps.Clone(g.watches.byID), maps.Clone(g.live.instances)
	err := sqlerr.Guard(change)
	if err == nil {
		return nil
	}
	g.topology, g.objects, g.watches.byID = topology, objects, watched
	for _, n := range slices.Backward(inOrder(maps.Keys(g.live.instances))) {
		if live[n] == nil {
			g.remove(n)
		}
	}
	for _, n := range inOrder(maps.Keys(live)) {
		if g.live.instances[n] == nil {
			g.revive(n)
		}
	}
	g.Rollback()
	return err
}

// revive takes back the removal of a node.
func (g *Graph) revive(n *node) {
	g.enliven(n)
	g.retired = slices.DeleteFunc(g.retired, func(r retired) bool { return r.node == n })
	for _, a := range n.state {
		g.undoing[a] = true
	}
	if g.flushedOpenEpoch {
		// A flush may have missed it.
		g.mutex.Lock()
		defer g.mutex.Unlock()
		for _, p := range g.published {
			p.sealed = false
		}
	}
}

// Replace takes away those of the given relations and indexes that exist, and
// calls build, which may add any of them and step the inputs that it adds. The
// list must have every view and index that reads one on it. A watch moves to its
// relation's successor. It is called within Atomically.
func (g *Graph) Replace(ids []plan.ID, build func() error) error {
	var former []*node
	g.withdraw(ids)
	for _, id := range ids {
		if o := g.objects[id]; o != nil {
			former = append(former, o.nodes...)
			delete(g.objects, id)
		}
	}
	if err := build(); err != nil {
		return err
	}
	for _, id := range ids {
		g.moveWatch(id)
	}
	g.topology = g.topology.clone()
	for _, n := range slices.Backward(inOrder(slices.Values(former))) {
		g.release(n)
	}
	return nil
}

// moveWatch has a relation's watch follow its new nodes. The old one keeps its changes, in case it is put back.
func (g *Graph) moveWatch(id plan.ID) {
	old := g.watches.byID[id]
	if old == nil {
		return
	}
	g.live.remove(old.tap)
	delete(g.watches.byID, id)
	g.watches.replaced = append(g.watches.replaced, old)
	if g.topology.relations[id] == nil {
		return
	}
	g.Watch(id)
	w := g.watches.byID[id]
	g.watches.replaced = append(g.watches.replaced, w)
	w.held.copyFrom(&old.held)
	if w.compacted, w.failing = old.compacted, old.failing; old.listed {
		old.recent.moveTo(&old.open)
		w.open.copyFrom(&old.open)
		g.watches.touch(w)
	}
}

// EnforceKey says whether an input's key is a constraint in later steps. No
// snapshot of the graph may be in use.
func (g *Graph) EnforceKey(id plan.ID, unique bool) {
	g.topology.relations[id].rows.layout.unique = unique
}
