package arrangement

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// Changes is a buffer of (key, item, diff), and what workers exchange. Among
// one buffer's keys, and among one key's items, none is a prefix of another.
//
// Sort consolidates the changes and divides them into runs, one for each key.
type Changes struct {
	// data holds each change, aligned to changeAlign: an int64 diff, the uint32
	// lengths of its key and item, and those two.
	data []byte
	// order has each change's hash, then its offset in units of changeAlign.
	order []uint64
	// Sort moves data and order to these, and back.
	spareData []byte
	spare     []uint64
	// Runs is set by Sort.
	Runs []Run
	// open is the offset of the change between Begin and End.
	open  int
	slack Slack
	_     Apart
}

// Run is the changes of one key: those from First up to End, in item order.
type Run struct {
	First, End int32
	hash       uint32
	// WasEmpty and IsEmpty describe the key's group before and after the run,
	// for readers that come after whoever merged it.
	WasEmpty, IsEmpty bool
	// IsCrowded says that MergeRuns left the group with more than one row.
	IsCrowded bool
}

// Len returns the number of changes.
func (r Run) Len() int { return int(r.End - r.First) }

const (
	changeAlign  = 4
	changeHeader = 16
)

// Len returns the number of changes.
func (c *Changes) Len() int { return len(c.order) }

// Bytes returns the size of the changes.
func (c *Changes) Bytes() int { return len(c.data) }

// Reset empties c.
func (c *Changes) Reset() {
	const alwaysKept = 1 << 18
	if c.slack.Excessive(cap(c.data), len(c.data), alwaysKept) {
		*c = Changes{}
	}
	c.data, c.order, c.Runs = c.data[:0], c.order[:0], c.Runs[:0]
}

// Begin starts a change. The caller appends the item to the result and passes
// that to End.
func (c *Changes) Begin(key Key) []byte {
	c.open = len(c.data)
	if c.open/changeAlign > math.MaxUint32 {
		panic("the changes of one step exceed 16 GiB")
	}
	if cap(c.data)-c.open < changeHeader+c.open/64 {
		// Doubling copies less than append's own growth of large slices.
		c.data = grown(c.data, max(c.open, 256))
	}
	if len(c.order) == cap(c.order) {
		c.order = grown(c.order, 1+len(c.order)/2)
	}
	c.order = append(c.order, uint64(key.Hash)<<32|uint64(c.open/changeAlign))
	data := c.data[:c.open+changeHeader]
	binary.LittleEndian.PutUint32(data[c.open+8:], uint32(len(key.Bytes)))
	return append(data, key.Bytes...)
}

// End finishes the change that Begin started.
func (c *Changes) End(data []byte, diff int64) {
	change := data[c.open:]
	binary.LittleEndian.PutUint64(change, uint64(diff))
	binary.LittleEndian.PutUint32(change[12:], uint32(len(change)-changeHeader)-binary.LittleEndian.Uint32(change[8:]))
	c.data = append(data, 0, 0, 0)[:(len(data)+changeAlign-1)&^(changeAlign-1)]
}

// Add appends a change.
func (c *Changes) Add(key Key, item []byte, diff int64) {
	c.End(append(c.Begin(key), item...), diff)
}

// Append copies the changes of other to the end of c.
func (c *Changes) Append(other *Changes) {
	shift := uint64(len(c.data) / changeAlign)
	if shift+uint64(len(other.data)/changeAlign) > math.MaxUint32 {
		panic("the changes of one step exceed 16 GiB")
	}
	if cap(c.data)-len(c.data) < len(other.data) {
		c.data = grown(c.data, len(other.data)+len(other.data)/4)
	}
	c.data = appendInStretches(c.data, other.data)
	c.order = grown(c.order, len(other.order))
	for _, change := range other.order {
		c.order = append(c.order, change+shift)
	}
}

// Compact sorts c and gives up the space of the changes that cancelled.
func (c *Changes) Compact() {
	c.Sort()
	var compact Changes
	for i, run := range c.Runs {
		for j := run.First; j < run.End; j++ {
			item, diff := c.At(int(j))
			compact.Add(c.Key(i), item, diff)
		}
	}
	*c = compact
}

// change returns a change and all that follows it in data.
func (c *Changes) change(order uint64) []byte { return c.data[int(uint32(order))*changeAlign:] }

func changeKey(change []byte) []byte {
	return change[changeHeader : changeHeader+int(binary.LittleEndian.Uint32(change[8:]))]
}

// changeBody returns a change's key and item together.
func changeBody(change []byte) []byte {
	lengths := binary.LittleEndian.Uint64(change[8:])
	return change[changeHeader : changeHeader+int(uint32(lengths))+int(lengths>>32)]
}

func changeDiff(change []byte) int64 { return int64(binary.LittleEndian.Uint64(change)) }

// At returns the item and diff of a change.
func (c *Changes) At(i int) (item []byte, diff int64) {
	change := c.change(c.order[i])
	return changeBody(change)[binary.LittleEndian.Uint32(change[8:]):], changeDiff(change)
}

// KeyAt returns the key of a change.
func (c *Changes) KeyAt(i int) []byte { return changeKey(c.change(c.order[i])) }

// Key returns the key of a run.
func (c *Changes) Key(run int) Key {
	return Key{Bytes: c.KeyAt(int(c.Runs[run].First)), Hash: c.Runs[run].hash}
}

// Untag divides a run whose items start with a byte of 0 or 1 by that byte, and takes it off them. Their key is then lost.
func (c *Changes) Untag(run Run) [2]Run {
	middle := run.First
	for _, order := range c.order[run.First:run.End] {
		change := c.change(order)
		lengths := binary.LittleEndian.Uint64(change[8:])
		middle += 1 - int32(change[changeHeader+int(uint32(lengths))])
		binary.LittleEndian.PutUint64(change[8:], lengths+1-1<<32)
	}
	return [2]Run{{First: run.First, End: middle}, {First: middle, End: run.End}}
}

// Find returns the run of a key, or nil.
func (c *Changes) Find(key Key) *Run {
	i, _ := slices.BinarySearchFunc(c.Runs, key.Hash, func(run Run, hash uint32) int { return cmp.Compare(run.hash, hash) })
	for ; i < len(c.Runs) && c.Runs[i].hash == key.Hash; i++ {
		if string(c.Key(i).Bytes) == string(key.Bytes) {
			return &c.Runs[i]
		}
	}
	return nil
}

// nearestBytes is about the size of the nearest cache.
const nearestBytes = 32 << 10

// Entries returns entries, reusing dst, with the keys of up to FetchSize runs from first on.
func (c *Changes) Entries(dst []Entry, first int) []Entry {
	count := min(FetchSize, len(c.Runs)-first)
	dst = slices.Grow(dst[:0], count)[:count]
	if len(c.data) > nearestBytes {
		typical := min(len(c.data)/len(c.order), 256)
		for _, run := range c.Runs[first:][:count] {
			prefetch.Lines(unsafe.Pointer(&c.change(c.order[run.First])[0]), typical)
		}
	}
	for i := range dst {
		dst[i].Key = c.Key(first + i)
	}
	return dst
}
