package hnsw

import (
	"slices"
	"sync"
)

// candidate is a vector, and how far it is from what is looked for.
type candidate struct {
	id       ID
	distance float32
	expanded bool
}

// walk is the state of one search.
type walk struct {
	// beam has the nearest vectors so far, in order.
	beam  []candidate
	seen  idSet
	links []ID
}

var spareWalks = sync.Pool{New: func() any { return new(walk) }}

// descentBreadth is that of the search on levels which only lead to the wanted one. With one
// candidate it would often end in the wrong cluster, from which level 0 has few ways out.
const descentBreadth = 8

// Nearest returns about the nearest vectors to one of the graph's length, nearest first. It looks
// at more of the graph the more are wanted, and gives fewer only if it finds no way to more.
func (g *Graph) Nearest(vector []byte, wanted int) (ids []ID) {
	p := g.pointOf(vector)
	if p == nil {
		return nil
	}
	g.walk = spareWalks.Get().(*walk)
	defer func() {
		spareWalks.Put(g.walk)
		g.walk = nil
	}()
	for level := g.enter(p); level > 0; level-- {
		g.searchLevel(p, level, descentBreadth)
	}
	for _, c := range g.searchLevel(p, 0, wanted) {
		ids = append(ids, c.id)
	}
	return ids
}

// enter starts the beam, and returns the level that it is on, or -1 if the graph is empty.
func (g *Graph) enter(p point) int {
	g.walk.beam = g.walk.beam[:0]
	id, found := g.entrance()
	if !found {
		return -1
	}
	if entrance := g.fetchPoints(id)[0].Value; len(entrance) > 0 {
		g.walk.beam = append(g.walk.beam, candidate{id: id, distance: g.between(p, entrance)})
	}
	return g.levelOf(id)
}

// searchLevel moves the beam along the links of a level until none leads nearer, and lends it.
func (g *Graph) searchLevel(p point, level, breadth int) []candidate {
	w := g.walk
	w.beam = w.beam[:min(len(w.beam), breadth)]
	w.seen.reset()
	for i := range w.beam {
		w.beam[i].expanded = false
		w.seen.add(w.beam[i].id)
	}
	for next := 0; next < len(w.beam); {
		if w.beam[next].expanded {
			next++
			continue
		}
		w.beam[next].expanded = true
		w.links = appendLinks(w.links[:0], g.fetchNodes(w.beam[next].id)[0].Value, level)
		w.links = slices.DeleteFunc(w.links, func(id ID) bool { return !w.seen.add(id) })
		entries := g.fetchPoints(w.links...)
		for i, id := range w.links {
			if other := entries[i].Value; len(other) > 0 {
				next = min(next, w.offer(candidate{id: id, distance: g.between(p, other)}, breadth))
			}
		}
	}
	return w.beam
}

// offer returns the candidate's place in the beam, which is past the end if it has none.
func (w *walk) offer(c candidate, breadth int) int {
	if len(w.beam) == breadth {
		if c.distance >= w.beam[breadth-1].distance {
			return breadth
		}
		w.beam = w.beam[:breadth-1]
	}
	place, _ := slices.BinarySearchFunc(w.beam, c, nearerFirst)
	w.beam = slices.Insert(w.beam, place, c)
	return place
}

func nearerFirst(a, b candidate) int {
	switch {
	case a.distance < b.distance:
		return -1
	case a.distance > b.distance:
		return 1
	}
	return 0
}

// idSet is a hash table whose slots are emptied all at once, by a new generation.
type idSet struct {
	slots      []idSlot
	count      int
	generation uint64
}

type idSlot struct {
	id         ID
	generation uint64
}

func (s *idSet) reset() { s.count, s.generation = 0, s.generation+1 }

// add reports whether an id is new.
func (s *idSet) add(id ID) bool {
	if 2*s.count >= len(s.slots) {
		s.grow()
	}
	for i := int(id >> 32); ; i++ {
		switch slot := &s.slots[i&(len(s.slots)-1)]; {
		case slot.generation != s.generation:
			*slot, s.count = idSlot{id, s.generation}, s.count+1
			return true
		case slot.id == id:
			return false
		}
	}
}

func (s *idSet) grow() {
	const fewest = 1 << 10
	old := s.slots
	s.slots, s.count = make([]idSlot, max(2*len(old), fewest)), 0
	for _, slot := range old {
		if slot.generation == s.generation {
			s.add(slot.id)
		}
	}
}
