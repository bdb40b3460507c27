package hnsw

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/sql/functions/distance"
)

// ID is a hash of a vector, which the caller gives. It decides the vector's level. So a link that outlives
// its vector is passed over, and is right again if the vector comes back.
type ID uint64

// Arrangements is how many a graph has. Numbers in them are little-endian.
//
//	points  id → the vector, and then as a float32 the inverse of its length
//	nodes   id → uvarint copies, and for each level from 0 a byte that counts its links, and those in ascending order
//	roster  one group, with for each vector a byte of highestLevel less its level, and its id
const Arrangements = 3

const (
	idBytes, scaleBytes = 8, 4
	highestLevel        = 12
)

var rosterKey = arrangement.KeyOf(nil)

// Graph is one goroutine's way to a graph. After an error it must not be used.
type Graph struct {
	points, nodes, roster *arrangement.Handle
	metric                distance.Metric
	// links is how many a vector may have on a level above 0, which has twice that.
	links, buildBreadth int

	pointEntries, nodeEntries fetcher
	walk                      *walk
	encoded                   []byte
	err                       error
}

// Open returns the graph in some arrangements.
func Open(handles [Arrangements]*arrangement.Handle, metric distance.Metric, links, buildBreadth int) *Graph {
	return &Graph{points: handles[0], nodes: handles[1], roster: handles[2], metric: metric, links: links, buildBreadth: buildBreadth}
}

// TakeErr returns the first error since it was last called. Reads find nothing from that error on.
func (g *Graph) TakeErr() (err error) {
	err, g.err = g.err, nil
	return err
}

func (g *Graph) levelOf(id ID) (level int) {
	for rest := uint32(id); rest%uint32(g.links) == 0 && level < highestLevel; rest /= uint32(g.links) {
		level++
	}
	return level
}

func (g *Graph) capacity(level int) int {
	if level == 0 {
		return 2 * g.links
	}
	return g.links
}

// point is a vector as it is stored, or empty for one that is gone.
type point []byte

// pointOf gives nil for a vector that the metric cannot place: by angle, one without a finite length.
func (g *Graph) pointOf(vector []byte) point {
	scale := float32(1 / math.Sqrt(float64(distance.Dot(vector, vector))))
	if g.metric == distance.Angular && !(scale > 0 && scale <= math.MaxFloat32) {
		return nil
	}
	return binary.LittleEndian.AppendUint32(slices.Clone(vector), math.Float32bits(scale))
}

// between orders pairs as the metric does, and is never NaN.
func (g *Graph) between(a, b point) (d float32) {
	end := len(a) - scaleBytes
	switch g.metric {
	case distance.Angular:
		scaleOf := func(p point) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(p[end:])) }
		d = -distance.Dot(a[:end], b[:end]) * scaleOf(a) * scaleOf(b)
	case distance.Euclidean:
		d = distance.SquaredL2(a[:end], b[:end])
	case distance.NegatedProduct:
		d = -distance.Dot(a[:end], b[:end])
	default:
		d = distance.L1(a[:end], b[:end])
	}
	if math.IsNaN(float64(d)) {
		return math.MaxFloat32
	}
	return d
}

// fetcher holds the entries of one arrangement that were last read.
type fetcher struct {
	entries []arrangement.Entry
	keys    []byte
}

// fetch takes distinct ids, and is quickest if they ascend.
func (g *Graph) fetch(f *fetcher, from *arrangement.Handle, ids []ID) []arrangement.Entry {
	f.entries, f.keys = slices.Grow(f.entries[:0], len(ids))[:len(ids)], slices.Grow(f.keys[:0], idBytes*len(ids))
	for i, id := range ids {
		f.keys = binary.LittleEndian.AppendUint64(f.keys, uint64(id))
		f.entries[i].Key = arrangement.Key{Bytes: f.keys[idBytes*i:], Hash: uint32(id >> 32)}
	}
	if g.err == nil {
		g.err = from.Fetch(f.entries, arrangement.Now)
	}
	if g.err != nil {
		for i := range f.entries {
			f.entries[i].Value = nil
		}
	}
	return f.entries
}

// fetchPoints returns entries that are valid until it is next called.
func (g *Graph) fetchPoints(ids ...ID) []arrangement.Entry {
	return g.fetch(&g.pointEntries, g.points, ids)
}

// fetchNodes returns entries that are valid until it is next called.
func (g *Graph) fetchNodes(ids ...ID) []arrangement.Entry {
	return g.fetch(&g.nodeEntries, g.nodes, ids)
}

func (g *Graph) put(to *arrangement.Handle, e *arrangement.Entry, value []byte) {
	if g.err == nil {
		to.Put(e, value)
	}
}

// levelIn returns where a level's count is in a node that has the level, and where its links end.
func levelIn(node []byte, level int) (start, end int) {
	_, end = binary.Uvarint(node)
	for range level + 1 {
		start, end = end, end+1+idBytes*int(node[end])
	}
	return start, end
}

// appendLinks appends those of a node, which may be empty for one that is gone.
func appendLinks(ids []ID, node []byte, level int) []ID {
	if len(node) == 0 {
		return ids
	}
	start, end := levelIn(node, level)
	for at := start + 1; at < end; at += idBytes {
		ids = append(ids, ID(binary.LittleEndian.Uint64(node[at:])))
	}
	return ids
}

// appendLevel sorts the links.
func appendLevel(node []byte, links []ID) []byte {
	slices.Sort(links)
	node = append(node, byte(len(links)))
	for _, id := range links {
		node = binary.LittleEndian.AppendUint64(node, uint64(id))
	}
	return node
}

// setLinks rewrites one level of a node that has been fetched.
func (g *Graph) setLinks(node *arrangement.Entry, level int, links []ID) {
	if len(node.Value) == 0 {
		return
	}
	start, end := levelIn(node.Value, level)
	g.encoded = append(appendLevel(append(g.encoded[:0], node.Value[:start]...), links), node.Value[end:]...)
	g.put(g.nodes, node, g.encoded)
}

func (g *Graph) fetchRoster() *arrangement.Entry {
	entries := []arrangement.Entry{{Key: rosterKey}}
	if g.err == nil {
		g.err = g.roster.Fetch(entries, arrangement.Now)
	}
	return &entries[0]
}

// Len returns the number of distinct vectors.
func (g *Graph) Len() int64 { return arrangement.Count(g.fetchRoster().Value) }

// entrance returns a vector of the highest level, if there is any.
func (g *Graph) entrance() (id ID, found bool) {
	var first []byte
	if roster := g.fetchRoster(); g.err == nil {
		first, _, g.err = g.roster.ItemAt(nil, rosterKey, roster.Value, arrangement.Now, 0)
	}
	if len(first) == 0 {
		return 0, false
	}
	return ID(binary.LittleEndian.Uint64(first[1:])), true
}

func (g *Graph) enrol(id ID, diff int64) {
	var change arrangement.Changes
	change.Add(rosterKey, binary.LittleEndian.AppendUint64([]byte{byte(highestLevel - g.levelOf(id))}, uint64(id)), diff)
	if roster := g.fetchRoster(); g.err == nil {
		_, g.err = g.roster.Merge(roster, &change, 0, 1)
	}
}

// Change adds to the copies of a vector, or takes some away. It is in the graph while it has any.
func (g *Graph) Change(id ID, vector []byte, diff int64) {
	p := g.pointOf(vector)
	if p == nil {
		return
	}
	node := &g.fetchNodes(id)[0]
	copies, size := binary.Uvarint(node.Value)
	switch now := int64(copies) + diff; {
	case copies == 0:
		g.insert(id, p, now)
	case now == 0:
		g.remove(id)
	default:
		g.encoded = append(binary.AppendUvarint(g.encoded[:0], uint64(now)), node.Value[size:]...)
		g.put(g.nodes, node, g.encoded)
	}
}
