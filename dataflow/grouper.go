package dataflow

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/internal/arrangement"
	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
	"github.com/freshet-db/freshet/sql/types"
)

// grouper numbers the distinct keys that one worker sees in one step. It hashes
// a column at a time, and encodes a key only once for its group.
type grouper struct {
	// slots hold a group's number plus one.
	slots []int32
	shift uint
	// values has a row for each group, and digests that row's hash.
	values  []types.Vector
	digests []uint64
	// encoded has the keys of the first groups, in data.
	encoded []encodedKey
	data    []byte

	// numbers and hashes have the group and the digest of each row of the last batch.
	numbers []int32
	hashes  []uint64
	// doubtful has the rows of the last batch that may not be in the group with their digest.
	doubtful []int32
	scratch  [2][]byte
}

type encodedKey struct {
	start        int
	length, hash uint32
}

func newGrouper(keyTypes []types.Type) grouper {
	return grouper{values: batch.New(keyTypes).Columns}
}

func typesAt(all []types.Type, columns []int) (chosen []types.Type) {
	for _, column := range columns {
		chosen = append(chosen, all[column])
	}
	return chosen
}

func (g *grouper) count() int { return len(g.digests) }

// encodeKeys makes key work for every group so far.
func (g *grouper) encodeKeys() {
	first, data := len(g.encoded), g.data
	g.encoded = slices.Grow(g.encoded, g.count()-first)[:g.count()]
	plain := true
	for i := range g.values {
		plain = plain && isPlainWord(&g.values[i])
	}
	for number := first; number < len(g.encoded); number++ {
		start := len(data)
		for i := range g.values {
			if plain {
				data = types.AppendWordKey(data, g.values[i].Words[number])
			} else {
				data = types.AppendKey(data, &g.values[i], number)
			}
		}
		g.encoded[number] = encodedKey{start: start, length: uint32(len(data) - start)}
	}
	// Reading bytes that have only just been written stalls the processor.
	for number := first; number < len(g.encoded); number++ {
		key := &g.encoded[number]
		key.hash = arrangement.KeyOf(data[key.start : key.start+int(key.length)]).Hash
	}
	g.data = data
}

func (g *grouper) key(number int) arrangement.Key {
	key := &g.encoded[number]
	return arrangement.Key{Bytes: g.data[key.start : key.start+int(key.length)], Hash: key.hash}
}

// assign returns the number of the key in some columns of each of so many rows.
func (g *grouper) assign(vectors []types.Vector, columns []int, rows int) []int32 {
	g.numbers, g.hashes = slices.Grow(g.numbers[:0], rows)[:rows], slices.Grow(g.hashes[:0], rows)[:rows]
	clear(g.hashes)
	for _, column := range columns {
		g.mix(&vectors[column])
	}
	g.reserve(rows)
	// The digest of one word is a permutation of it, so it needs no other comparison.
	digestDecides := len(columns) == 0 ||
		len(columns) == 1 && isPlainWord(&vectors[columns[0]]) && !g.values[0].MayHaveNulls()
	slots, digests, numbers, mask := g.slots, g.digests, g.numbers, len(g.slots)-1
	isLarge := len(slots) > cachedSlots
	for row, hash := range g.hashes {
		if isLarge && row%prefetchedRows == 0 {
			g.prefetch(g.hashes[row:min(row+prefetchedRows, rows)], digests)
		}
		i := int(hash >> (g.shift & 63))
		for slots[i] != 0 && digests[slots[i]-1] != hash {
			i = (i + 1) & mask
		}
		if slots[i] == 0 {
			digests = append(digests, hash)
			slots[i] = int32(len(digests))
			if digestDecides && len(columns) > 0 {
				g.values[0].AppendWord(vectors[columns[0]].Words[row])
			} else {
				g.addValues(vectors, columns, row)
			}
		}
		numbers[row] = slots[i] - 1
	}
	if g.digests = digests; digestDecides {
		return numbers
	}
	// Rows have been matched by their digests alone, and are compared a column at a time.
	g.doubtful = g.doubtful[:0]
	for i, column := range columns {
		g.doubtful = appendDiffering(g.doubtful, &g.values[i], numbers, &vectors[column])
	}
	for _, row := range g.doubtful {
		numbers[row] = g.find(vectors, columns, int(row))
	}
	return numbers
}

// Past cachedSlots, the cache misses of so many rows are overlapped.
const cachedSlots, prefetchedRows = 1 << 16, 128

func (g *grouper) prefetch(hashes, digests []uint64) {
	for _, hash := range hashes {
		prefetch.Slice(g.slots[hash>>(g.shift&63):][:1])
	}
	for _, hash := range hashes {
		if number := g.slots[hash>>(g.shift&63)]; number != 0 {
			prefetch.Slice(digests[number-1:][:1])
		}
	}
}

// find returns the number of a row's key, which it adds if it is new.
func (g *grouper) find(vectors []types.Vector, columns []int, row int) int32 {
	hash := g.hashes[row]
	i := int(hash >> (g.shift & 63))
	for ; g.slots[i] != 0; i = (i + 1) & (len(g.slots) - 1) {
		if number := g.slots[i] - 1; g.digests[number] == hash && g.equal(int(number), vectors, columns, row) {
			return number
		}
	}
	g.digests = append(g.digests, hash)
	g.slots[i] = int32(len(g.digests))
	g.addValues(vectors, columns, row)
	return g.slots[i] - 1
}

// appendDiffering appends the rows of v that are not identical to their group's row of kept.
func appendDiffering(rows []int32, kept *types.Vector, numbers []int32, v *types.Vector) []int32 {
	switch {
	case kept.MayHaveNulls() || v.MayHaveNulls():
		for row, number := range numbers {
			if !sameValue(kept, int(number), v, row) {
				rows = append(rows, int32(row))
			}
		}
	case v.Type.Kind.IsBytes():
		for row, number := range numbers {
			a, b := kept.Words[number], v.Words[row]
			if isShort(kept.Data, a) && isShort(v.Data, b) {
				lowA, highA := shortWords(kept.Data, a)
				if lowB, highB := shortWords(v.Data, b); lowA^lowB|(highA^highB) == 0 {
					continue
				}
			}
			if string(kept.Bytes(int(number))) != string(v.Bytes(row)) {
				rows = append(rows, int32(row))
			}
		}
	default:
		for row, number := range numbers {
			if kept.Words[number] != v.Words[row] {
				rows = append(rows, int32(row))
			}
		}
	}
	return rows
}

func isPlainWord(v *types.Vector) bool {
	return !v.Type.Kind.IsBytes() && v.Type.Kind.KeyIsExact() && !v.MayHaveNulls()
}

func (g *grouper) addValues(vectors []types.Vector, columns []int, row int) {
	for i, column := range columns {
		g.values[i].AppendFrom(&vectors[column], row)
	}
}

func mixWord(hash, word uint64) uint64 {
	return (bits.RotateLeft64(hash, 29) ^ word) * 0x9e3779b97f4a7c15
}

const nullWord = 0x6a09e667f3bcc909

// mix adds the keys of a column to the hash of each row.
func (g *grouper) mix(v *types.Vector) {
	if v.Type.Kind.KeyIsExact() {
		mixValues(g.hashes, v)
		return
	}
	for row, hash := range g.hashes {
		g.hashes[row] = mixWord(hash, xxh3.Hash(g.normalized(0, v, row)))
	}
}

// mixValues adds a column to the hash of each row. Only identical values hash alike.
func mixValues(hashes []uint64, v *types.Vector) {
	isBytes := v.Type.Kind.IsBytes()
	if !isBytes && !v.MayHaveNulls() {
		for row, word := range v.Words[:len(hashes)] {
			hashes[row] = mixWord(hashes[row], uint64(word))
		}
		return
	}
	for row := range hashes {
		word := uint64(v.Words[row])
		switch {
		case v.IsNull(row):
			word = nullWord
		case isBytes && isShort(v.Data, int64(word)):
			word = hashWords(shortWords(v.Data, int64(word)))
		case isBytes:
			word = hashBytes(v.Bytes(row))
		}
		hashes[row] = mixWord(hashes[row], word)
	}
}

func (g *grouper) normalized(buffer int, v *types.Vector, row int) []byte {
	g.scratch[buffer] = types.AppendKey(g.scratch[buffer][:0], v, row)
	return g.scratch[buffer]
}

func (g *grouper) equal(number int, vectors []types.Vector, columns []int, row int) bool {
	for i, column := range columns {
		kept, v := &g.values[i], &vectors[column]
		if !sameValue(kept, number, v, row) && (v.Type.Kind.KeyIsExact() || string(g.normalized(0, kept, number)) != string(g.normalized(1, v, row))) {
			return false
		}
	}
	return true
}

// sameRows starts with the last column, since keys come first and are often the same.
func sameRows(a []types.Vector, i int, b []types.Vector, j int) bool {
	for column := len(a) - 1; column >= 0; column-- {
		if !sameValue(&a[column], i, &b[column], j) {
			return false
		}
	}
	return true
}

// sameValue reports whether two values of one kind are identical.
func sameValue(a *types.Vector, i int, b *types.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Type.Kind.IsBytes():
		return string(a.Bytes(i)) == string(b.Bytes(j))
	}
	return a.Words[i] == b.Words[j]
}

// reserve makes room for so many more groups.
func (g *grouper) reserve(groups int) {
	needed := 3 * (g.count() + groups)
	if needed <= len(g.slots) {
		return
	}
	g.slots, g.shift = make([]int32, 1<<bits.Len(uint(needed))), uint(64-bits.Len(uint(needed)))
	for number, digest := range g.digests {
		i := int(digest >> g.shift)
		for g.slots[i] != 0 {
			i = (i + 1) & (len(g.slots) - 1)
		}
		g.slots[i] = int32(number + 1)
	}
}

// reset forgets the keys. It drops a table that would cost more to clear than it did to use.
func (g *grouper) reset() {
	const alwaysKept = 512
	if g.count() == 0 {
		return
	}
	if len(g.slots) > max(alwaysKept, 128*max(g.count(), len(g.numbers))) {
		*g = newGrouper((&batch.Batch{Columns: g.values}).Types())
	}
	clear(g.slots)
	for i := range g.values {
		g.values[i].Reset()
	}
	g.digests, g.encoded, g.data, g.numbers = g.digests[:0], g.encoded[:0], g.data[:0], g.numbers[:0]
}
