package hnsw

import (
	"encoding/binary"
	"slices"
)

// insert costs a search of buildBreadth on each of the vector's levels.
func (g *Graph) insert(id ID, p point, copies int64) {
	if g.walk == nil {
		g.walk = new(walk)
	}
	links := make([][]ID, g.levelOf(id)+1)
	for level := g.enter(p); level >= 0; level-- {
		if level >= len(links) {
			g.searchLevel(p, level, descentBreadth)
			continue
		}
		for _, c := range g.searchLevel(p, level, g.buildBreadth) {
			links[level] = append(links[level], c.id)
		}
		links[level] = g.choose(p, links[level], g.links, g.capacity(level))
	}
	node := binary.AppendUvarint(nil, uint64(copies))
	for _, chosen := range links {
		node = appendLevel(node, chosen)
	}
	g.put(g.points, &g.fetchPoints(id)[0], p)
	g.put(g.nodes, &g.fetchNodes(id)[0], node)
	g.enrol(id, 1)
	for level, chosen := range links {
		for _, neighbour := range chosen {
			g.link(neighbour, id, level)
		}
	}
}

// link adds a link, for which a node that is full chooses among its links again.
func (g *Graph) link(from, to ID, level int) {
	node := &g.fetchNodes(from)[0]
	links := appendLinks(make([]ID, 0, g.capacity(level)+1), node.Value, level)
	if slices.Contains(links, to) {
		return
	}
	if links = append(links, to); len(links) > g.capacity(level) {
		// Some room is left, so that the next links cost nothing.
		links = g.choose(slices.Clone(g.fetchPoints(from)[0].Value), links, g.capacity(level)*3/4, g.capacity(level))
	}
	g.setLinks(node, level, links)
}

// choose returns, in place of some ids, those that a point should link to. Nearest first, it takes up to most of those
// that are nearer to it than to any already taken, so that links lead in all directions. Others make up the least.
func (g *Graph) choose(p point, ids []ID, least, most int) []ID {
	type option struct {
		candidate
		point point
	}
	var options, taken, spare []option
	for i, e := range g.fetchPoints(ids...) {
		if len(e.Value) > 0 && len(p) > 0 {
			options = append(options, option{candidate{id: ids[i], distance: g.between(p, e.Value)}, e.Value})
		}
	}
	slices.SortFunc(options, func(a, b option) int { return nearerFirst(a.candidate, b.candidate) })
	for i := 0; i < len(options) && len(taken) < most; i++ {
		o := options[i]
		if slices.ContainsFunc(taken, func(t option) bool { return g.between(o.point, t.point) < o.distance }) {
			spare = append(spare, o)
		} else {
			taken = append(taken, o)
		}
	}
	ids = ids[:0]
	for _, o := range append(taken, spare[:min(len(spare), max(least-len(taken), 0))]...) {
		ids = append(ids, o.id)
	}
	return ids
}
