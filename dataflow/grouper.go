package dataflow

import (
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
)

// grouper numbers the distinct keys that one worker sees in one step.
type grouper struct {
	// slots hold a key's hash, then its number plus one.
	slots  []uint64
	hashes []uint32
	// Key i is data[ends[i-1]:ends[i]].
	data []byte
	ends []int
	// numbers has the group of each row of the last batch.
	numbers []int32
}

func (g *grouper) count() int { return len(g.ends) }

func (g *grouper) keyBytes(number int) []byte {
	if number == 0 {
		return g.data[:g.ends[0]]
	}
	return g.data[g.ends[number-1]:g.ends[number]]
}

func (g *grouper) key(number int) arrangement.Key {
	return arrangement.Key{Bytes: g.keyBytes(number), Hash: g.hashes[number]}
}

// assign returns the number of each row's key.
func (g *grouper) assign(b *batch.Batch, columns []int) []int32 {
	g.numbers = g.numbers[:0]
	if len(columns) == 0 {
		g.numberTail(0)
		g.numbers = append(g.numbers, make([]int32, b.Len())...)
		return g.numbers
	}
	for row := range b.Diffs {
		start := len(g.data)
		g.data = b.AppendKey(g.data, columns, row)
		g.numbers = append(g.numbers, g.numberTail(start))
	}
	return g.numbers
}

// numberTail returns the number of the key at the end of data, which stays there if it is new.
func (g *grouper) numberTail(start int) int32 {
	if 2*g.count() >= len(g.slots) {
		g.grow()
	}
	key, mask := arrangement.KeyOf(g.data[start:]), uint32(len(g.slots)-1)
	for i := spreadBits(key.Hash) & mask; ; i = (i + 1) & mask {
		slot := g.slots[i]
		if slot == 0 {
			g.ends, g.hashes = append(g.ends, len(g.data)), append(g.hashes, key.Hash)
			g.slots[i] = uint64(key.Hash)<<32 | uint64(g.count())
			return int32(g.count() - 1)
		}
		if number := int(uint32(slot)) - 1; uint32(slot>>32) == key.Hash && string(g.keyBytes(number)) == string(key.Bytes) {
			g.data = g.data[:start]
			return int32(number)
		}
	}
}

// spreadBits keeps keys that arrive in hash order from landing side by side.
func spreadBits(hash uint32) uint32 { return uint32(uint64(hash) * 0x9e3779b97f4a7c15 >> 32) }

func (g *grouper) grow() {
	g.slots = make([]uint64, max(8, 4*len(g.slots)))
	mask := uint32(len(g.slots) - 1)
	for number, hash := range g.hashes {
		i := spreadBits(hash) & mask
		for g.slots[i] != 0 {
			i = (i + 1) & mask
		}
		g.slots[i] = uint64(hash)<<32 | uint64(number+1)
	}
}

// reset forgets the keys. It drops a table that would cost more to clear than it did to use.
func (g *grouper) reset() {
	const alwaysKept = 512
	if len(g.slots) > max(alwaysKept, 64*g.count()) {
		*g = grouper{}
	}
	if g.count() > 0 {
		clear(g.slots)
	}
	g.data, g.ends, g.hashes = g.data[:0], g.ends[:0], g.hashes[:0]
}
