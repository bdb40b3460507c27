package arrangement

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// Sort orders the changes by hash, key and item, adds up equal ones, drops
// those that come to zero, and sets Runs.
func (c *Changes) Sort() {
	if c.sortByHash(); len(c.data) > cachedBytes && len(c.order) > 0 {
		c.moveIntoOrder()
	}
	c.findRuns(false)
}

// Group is Sort for changes that are only to be read: those of one key may stay in any order, and apart though they are equal.
func (c *Changes) Group() {
	c.sortByHash()
	c.findRuns(true)
}

func (c *Changes) haveOneKey(order []uint64) bool {
	key := changeKey(c.change(order[0]))
	return !slices.ContainsFunc(order[1:], func(other uint64) bool { return !sameBytes(changeKey(c.change(other)), key) })
}

// findRuns follows the sort by hash.
func (c *Changes) findRuns(anyOrder bool) {
	c.Runs = c.Runs[:0]
	kept := 0
	for first := 0; first < len(c.order); {
		hash, end := uint32(c.order[first]>>32), endOfTie(c.order, first)
		if keys := min(end-first, 16); cap(c.Runs)-len(c.Runs) < keys {
			// Hashes are spread evenly, so the rest has keys at the rate of what came before.
			c.Runs = grown(c.Runs, keys+len(c.Runs)*(len(c.order)-first)/(first+1024)*33/32)
		}
		if end == first+1 {
			// Only a diff of zero could cancel, and producers send none. Not
			// looking saves a cache miss on each change with a key of its own.
			c.order[kept] = c.order[first]
			c.Runs = append(c.Runs, Run{First: int32(kept), End: int32(kept + 1), hash: hash})
			kept++
		} else if anyOrder && c.haveOneKey(c.order[first:end]) {
			c.Runs = append(c.Runs, Run{First: int32(kept), End: int32(kept + end - first), hash: hash})
			kept += copy(c.order[kept:], c.order[first:end])
		} else {
			c.sortByBody(c.order[first:end], 0)
			kept = c.consolidate(kept, first, end, hash)
		}
		first = end
	}
	c.order = c.order[:kept]
}

// cachedBytes is the size up to which changes can be read in any order at little cost.
const cachedBytes = 1 << 20

// moveIntoOrder rewrites data in sorted order. It takes each change's cache miss
// here, many at a time, and spares every later pass from taking them one by one.
func (c *Changes) moveIntoOrder() {
	const ahead = 24
	moved, typical := grown(c.spareData[:0], len(c.data)), min(len(c.data)/len(c.order), 256)
	for i, order := range c.order {
		if i+ahead < len(c.order) {
			prefetch.Lines(unsafe.Pointer(&c.change(c.order[i+ahead])[0]), typical)
		}
		change := c.change(order)
		c.order[i] = order&^math.MaxUint32 | uint64(len(moved)/changeAlign)
		moved = append(moved, change[:(changeHeader+len(changeBody(change))+changeAlign-1)&^(changeAlign-1)]...)
	}
	c.data, c.spareData = moved, c.data
}

// endOfTie returns where the top half of order first differs from that at first.
func endOfTie(order []uint64, first int) int {
	end := first + 1
	for end < len(order) && order[end]>>32 == order[first]>>32 {
		end++
	}
	return end
}

// consolidate moves the sorted changes of one hash down to kept, and adds their runs.
func (c *Changes) consolidate(kept, first, end int, hash uint32) int {
	var runKey []byte
	for firstKept := kept; first < end; {
		order := c.order[first]
		change := c.change(order)
		body, diff := changeBody(change), changeDiff(change)
		for first++; first < end; first++ {
			other := c.change(c.order[first])
			if string(changeBody(other)) != string(body) {
				break
			}
			diff += changeDiff(other)
		}
		if diff == 0 {
			continue
		}
		binary.LittleEndian.PutUint64(change, uint64(diff))
		if key := changeKey(change); kept == firstKept || string(key) != string(runKey) {
			runKey = key
			c.Runs = append(c.Runs, Run{First: int32(kept), hash: hash})
		}
		c.order[kept] = uint64(hash)<<32 | order&math.MaxUint32
		kept++
		c.Runs[len(c.Runs)-1].End = int32(kept)
	}
	return kept
}

// sortByHash is a radix sort, in three passes of eleven bits.
func (c *Changes) sortByHash() {
	const digitBits, digits, radixFrom = 11, 1 << 11, 384
	if len(c.order) < radixFrom {
		slices.Sort(c.order)
		return
	}
	var starts [3][digits]uint32
	for _, order := range c.order {
		starts[0][order>>32%digits]++
		starts[1][order>>(32+digitBits)%digits]++
		starts[2][order>>(32+2*digitBits)]++
	}
	from, to := c.order, grown(c.spare[:0], len(c.order))[:len(c.order)]
	for pass := range starts {
		start, total := &starts[pass], uint32(0)
		for digit, count := range start {
			start[digit], total = total, total+count
		}
		shift := uint(32 + pass*digitBits)
		for _, order := range from {
			digit := order >> (shift & 63) % digits
			to[start[digit]] = order
			start[digit]++
		}
		from, to = to, from
	}
	c.order, c.spare = from, to
}

// sortByBody orders changes by key and item, overwriting their hashes. It sorts
// integers made of the four bytes after the common prefix, then breaks ties.
func (c *Changes) sortByBody(order []uint64, depth int) {
	const maxDepth = 4
	if len(order) == 2 {
		if compareItems(changeBody(c.change(order[0])), changeBody(c.change(order[1]))) > 0 {
			order[0], order[1] = order[1], order[0]
		}
		return
	}
	if depth == maxDepth {
		slices.SortFunc(order, func(a, b uint64) int {
			return bytes.Compare(changeBody(c.change(a)), changeBody(c.change(b)))
		})
		return
	}
	// The loads of this loop are independent, so their cache misses overlap.
	shortest := math.MaxInt
	for _, o := range order {
		shortest = min(shortest, len(changeBody(c.change(o))))
	}
	prefix := changeBody(c.change(order[0]))
	whole := len(prefix)
	prefix = prefix[:shortest]
	for _, o := range order[1:] {
		body, shared := changeBody(c.change(o)), 0
		for shared < len(prefix) && body[shared] == prefix[shared] {
			shared++
		}
		prefix = prefix[:shared]
	}
	if len(prefix) == whole {
		return
	}
	for i, o := range order {
		var digit [4]byte
		if rest := changeBody(c.change(o))[len(prefix):]; len(rest) >= len(digit) {
			digit = [4]byte(rest)
		} else {
			copy(digit[:], rest)
		}
		order[i] = uint64(binary.BigEndian.Uint32(digit[:]))<<32 | o&math.MaxUint32
	}
	slices.Sort(order)
	for first := 0; first < len(order); {
		end := endOfTie(order, first)
		if end > first+1 {
			c.sortByBody(order[first:end], depth+1)
		}
		first = end
	}
}
