package dataflow

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Replace takes away those of the given relations and indexes that exist, and
// calls build, which may add any of them and step the inputs that it adds. The
// list must have every view and index that reads one on it. A watch moves to its
// relation's successor. After an error the graph is as it was.
func (g *Graph) Replace(ids []plan.ID, build func() error) error {
	before, former := g.topology, map[plan.ID][]*node{}
	g.topology = before.clone()
	for _, id := range ids {
		former[id] = g.owned[id]
		g.topology.remove(id)
		delete(g.topology.shared, id)
		delete(g.owned, id)
	}
	err := sqlerr.Guard(build)
	added := map[plan.ID][]*node{}
	for _, id := range ids {
		added[id] = g.owned[id]
		delete(g.owned, id)
	}
	if g.own(former); err != nil {
		for _, n := range downstreamFirst(added) {
			g.live.remove(n)
			for _, a := range n.state {
				delete(g.undoing, a)
			}
		}
		g.topology = before
		return err
	}
	for _, id := range ids {
		g.moveWatch(id)
	}
	for _, n := range downstreamFirst(former) {
		g.releaseUnused(n)
	}
	for id, nodes := range added {
		if delete(g.owned, id); nodes == nil {
			delete(g.numbered, id)
			continue
		}
		// An arrangement that other views share has outlived the rest.
		added[id] = append(slices.DeleteFunc(former[id], func(n *node) bool { return g.live.instances[n] == nil }), nodes...)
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

func downstreamFirst(owned map[plan.ID][]*node) (all []*node) {
	for _, nodes := range owned {
		all = append(all, nodes...)
	}
	slices.SortFunc(all, func(a, b *node) int { return int(b.order - a.order) })
	return all
}

// moveWatch has a relation's watch follow its new nodes, with the changes that it holds.
func (g *Graph) moveWatch(id plan.ID) {
	old := g.watches.byID[id]
	if g.Unwatch(id); old != nil && g.topology.relations[id] != nil {
		g.Watch(id)
		w := g.watches.byID[id]
		w.held, w.compacted, w.failing = old.held, old.compacted, old.failing
	}
}

// EnforceKey says whether an input's key is a constraint in later steps. No
// snapshot of the graph may be in use.
func (g *Graph) EnforceKey(id plan.ID, unique bool) {
	g.topology.relations[id].rows.layout.unique = unique
}
