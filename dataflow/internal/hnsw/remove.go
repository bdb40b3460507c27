package hnsw

import "slices"

// remove costs about as much as insert.
func (g *Graph) remove(id ID) {
	node := &g.fetchNodes(id)[0]
	links := make([][]ID, g.levelOf(id)+1)
	for level := range links {
		links[level] = appendLinks(nil, node.Value, level)
	}
	g.put(g.nodes, node, nil)
	g.put(g.points, &g.fetchPoints(id)[0], nil)
	g.enrol(id, -1)
	for level, neighbours := range links {
		g.bridge(id, neighbours, level)
	}
}

// bridge mends the paths that went through a vector. Each that linked to it gets a link to the nearest of its
// neighbours instead, and each of those that few link to gets one from another. Links have no index by their
// target, so only those within two steps are found: the others are dropped when their nodes next choose.
func (g *Graph) bridge(gone ID, ids []ID, level int) {
	const fewLinks = 3
	neighbours := g.holdAll(ids)
	nearby := slices.Clone(ids)
	for _, node := range g.fetchNodes(ids...) {
		nearby = appendLinks(nearby, node.Value, level)
	}
	slices.Sort(nearby)
	nearby = slices.Compact(nearby)
	var orphaned, links []ID
	incoming := make([]int, len(ids))
	for i, node := range g.fetchNodes(nearby...) {
		links = appendLinks(links[:0], node.Value, level)
		if _, found := slices.BinarySearch(links, gone); found {
			orphaned = append(orphaned, nearby[i])
		}
		countCommon(incoming, ids, links)
	}
	for _, from := range g.holdAll(orphaned) {
		node := &g.fetchNodes(from.id)[0]
		links = slices.DeleteFunc(appendLinks(links[:0], node.Value, level), func(id ID) bool { return id == gone })
		if to, found := g.nearestOf(neighbours, from, links); found {
			links = append(links, to)
			incoming[slices.Index(ids, to)]++
		}
		g.setLinks(node, level, links)
	}
	for _, to := range neighbours {
		if incoming[slices.Index(ids, to.id)] >= fewLinks {
			continue
		}
		if from, found := g.nearestOf(neighbours, to, nil); found {
			g.link(from, to.id, level)
		}
	}
}

// countCommon adds one to the count of each of ids that is among others. Both ascend.
func countCommon(counts []int, ids, others []ID) {
	for i, j := 0, 0; i < len(ids) && j < len(others); {
		switch {
		case ids[i] < others[j]:
			i++
		case ids[i] > others[j]:
			j++
		default:
			counts[i], i, j = counts[i]+1, i+1, j+1
		}
	}
}

// held is a copy of a point.
type held struct {
	id    ID
	point point
}

// holdAll leaves out the vectors that are gone.
func (g *Graph) holdAll(ids []ID) (all []held) {
	for i, e := range g.fetchPoints(ids...) {
		if len(e.Value) > 0 {
			all = append(all, held{ids[i], slices.Clone(e.Value)})
		}
	}
	return all
}

func (g *Graph) nearestOf(options []held, to held, except []ID) (nearest ID, found bool) {
	var least float32
	for _, o := range options {
		if o.id == to.id || slices.Contains(except, o.id) {
			continue
		}
		if d := g.between(to.point, o.point); !found || d < least {
			nearest, least, found = o.id, d, true
		}
	}
	return nearest, found
}
