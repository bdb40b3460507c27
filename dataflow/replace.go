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
	topology, owned, numbered, watched, live := g.topology, maps.Clone(g.owned), maps.Clone(g.numbered), maps.Clone(g.watches.byID), maps.Clone(g.live.instances)
	err := sqlerr.Guard(change)
	if err == nil {
		return nil
	}
	g.topology, g.owned, g.numbered, g.watches.byID = topology, owned, numbered, watched
	for _, n := range slices.Backward(inOrder(maps.Keys(g.live.instances))) {
		if live[n] == nil {
			g.remove(n)
		}
	}
	for _, n := range inOrder(maps.Keys(live)) {
		if g.live.instances[n] == nil {
			g.live.add(n)
			for _, a := range n.state {
				g.undoing[a] = true
			}
		}
	}
	g.Rollback()
	return err
}

// Replace takes away those of the given relations and indexes that exist, and
// calls build, which may add any of them and step the inputs that it adds. The
// list must have every view and index that reads one on it. A watch moves to its
// relation's successor. It is called within Atomically.
func (g *Graph) Replace(ids []plan.ID, build func() error) error {
	former, added := map[plan.ID][]*node{}, map[plan.ID][]*node{}
	g.withdraw(ids)
	for _, id := range ids {
		former[id] = g.owned[id]
		delete(g.owned, id)
	}
	if err := build(); err != nil {
		return err
	}
	for _, id := range ids {
		added[id] = g.owned[id]
		delete(g.owned, id)
	}
	g.own(former)
	for _, id := range ids {
		g.moveWatch(id)
	}
	for _, n := range slices.Backward(inOrder(slices.Values(slices.Concat(slices.Collect(maps.Values(former))...)))) {
		g.releaseUnused(n)
	}
	for id, nodes := range added {
		if delete(g.owned, id); nodes == nil {
			delete(g.numbered, id)
			continue
		}
		// An arrangement that other views share has outlived the rest.
		added[id] = append(slices.DeleteFunc(slices.Clone(former[id]), func(n *node) bool { return g.live.instances[n] == nil }), nodes...)
	}
	g.own(added)
	return nil
}

func (g *Graph) own(owned map[plan.ID][]*node) {
	for id, nodes := range owned {
		if nodes != nil {
			g.owned[id] = nodes
		}
	}
}

// moveWatch has a relation's watch follow its new nodes, with the changes that it holds.
func (g *Graph) moveWatch(id plan.ID) {
	old := g.watches.byID[id]
	if g.Unwatch(id); old != nil && g.topology.relations[id] != nil {
		g.Watch(id)
		w := g.watches.byID[id]
		if w.held, w.compacted, w.failing = old.held, old.compacted, old.failing; old.listed {
			w.open.Append(&old.open)
			g.watches.touch(w)
		}
	}
}

// EnforceKey says whether an input's key is a constraint in later steps. No
// snapshot of the graph may be in use.
func (g *Graph) EnforceKey(id plan.ID, unique bool) {
	g.topology.relations[id].rows.layout.unique = unique
}
