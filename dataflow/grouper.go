package dataflow

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// grouper numbers the distinct keys that one worker sees in one step.
type grouper struct {
	// slots hold a group's number plus one.
	slots  []int32
	shift  uint
	groups []groupKey
	data   []byte
	// numbers has the group of each row of the last batch.
	numbers []int32
}

type groupKey struct {
	// digest is a short key itself, padded with zeros, or the hash of a long one.
	// No key is a prefix of another, so short ones need no other comparison.
	digest uint64
	// The key is data[start:start+length].
	start, length uint32
}

const shortKey = 8

func (g *grouper) count() int { return len(g.groups) }

func (g *grouper) keyBytes(number int) []byte {
	group := &g.groups[number]
	return g.data[group.start : group.start+group.length]
}

func (g *grouper) key(number int) arrangement.Key { return arrangement.KeyOf(g.keyBytes(number)) }

// assign returns the number of each row's key.
func (g *grouper) assign(b *batch.Batch, columns []int) []int32 {
	g.numbers = slices.Grow(g.numbers[:0], b.Len())[:b.Len()]
	if len(columns) == 0 {
		g.number(nil)
		clear(g.numbers)
		return g.numbers
	}
	for row := range g.numbers {
		start := len(g.data)
		g.data = b.AppendKey(g.data, columns, row)
		g.numbers[row] = g.numberTail(start)
	}
	return g.numbers
}

// number returns the number of a key.
func (g *grouper) number(key []byte) int32 {
	g.data = append(g.data, key...)
	return g.numberTail(len(g.data) - len(key))
}

// numberTail returns the number of the key at the end of data, which stays there if it is new.
func (g *grouper) numberTail(start int) int32 {
	if 3*len(g.groups) >= len(g.slots) || cap(g.data)-start < shortKey {
		g.grow()
	}
	key := g.data[start:]
	var digest uint64
	if len(key) <= shortKey {
		digest = binary.LittleEndian.Uint64(key[:shortKey]) & (1<<(8*len(key)) - 1)
	} else {
		digest = xxh3.Hash(key)
	}
	for i := g.home(digest); ; i = (i + 1) & (len(g.slots) - 1) {
		number := g.slots[i] - 1
		if number < 0 {
			if len(g.data) > math.MaxUint32 {
				panic("the group keys of one step exceed 4 GiB")
			}
			g.groups = append(g.groups, groupKey{digest, uint32(start), uint32(len(key))})
			g.slots[i] = int32(len(g.groups))
			return g.slots[i] - 1
		}
		group := &g.groups[number]
		if group.digest == digest && int(group.length) == len(key) && (len(key) <= shortKey || string(g.keyBytes(int(number))) == string(key)) {
			g.data = g.data[:start]
			return number
		}
	}
}

func (g *grouper) home(digest uint64) int {
	high, low := bits.Mul64(digest, 0x9e3779b97f4a7c15)
	return int((high ^ low) * 0xbf58476d1ce4e5b9 >> (g.shift & 63))
}

// grow makes room for another group, and for reading a short key as a word.
func (g *grouper) grow() {
	if g.data = slices.Grow(g.data, shortKey); 3*len(g.groups) < len(g.slots) {
		return
	}
	g.slots = make([]int32, max(8, 4*len(g.slots)))
	g.shift = uint(64 - bits.TrailingZeros(uint(len(g.slots))))
	for number, group := range g.groups {
		i := g.home(group.digest)
		for g.slots[i] != 0 {
			i = (i + 1) & (len(g.slots) - 1)
		}
		g.slots[i] = int32(number + 1)
	}
}

// reset forgets the keys. It drops a table that would cost more to clear than it did to use.
func (g *grouper) reset() {
	const alwaysKept = 512
	if len(g.slots) > max(alwaysKept, 128*g.count()) {
		*g = grouper{}
	}
	if g.count() > 0 {
		clear(g.slots)
	}
	g.data, g.groups = g.data[:0], g.groups[:0]
}
