package arrangement

import (
	"encoding/binary"
)

// A group is a sorted multiset of items, kept as the value of its key. A small
// group is one leaf. A large one is the root of a B+tree whose other nodes are
// pages: entries of the same arrangement and shard, addressed by id.
//
//	node  = height byte, entry...
//	root  = node, with uvarint next page id after a height above zero
//	entry = uvarint length, item, uvarint count, and above the leaves
//	        uvarint page id, uvarint length, summary
//
// Above the leaves, an entry's item is the least of its subtree and its count
// is the subtree's total, so a rank is found in logarithmic time. Its summary
// is what the writer's Summarizer made of the subtree, if it has one.
type item struct {
	bytes   []byte
	count   int64
	page    uint64
	summary []byte
}

func readUvarint(data []byte) (uint64, []byte) {
	if data[0] < 0x80 {
		return uint64(data[0]), data[1:]
	}
	value, n := binary.Uvarint(data)
	return value, data[n:]
}

// read decodes the first of entries into e and returns the rest.
func (e *item) read(entries []byte, height byte) []byte {
	if size := plainSize(entries); height == 0 && size > 0 {
		e.bytes, e.count = entries[1:size-1], int64(entries[size-1])
		return entries[size:]
	}
	length, entries := readUvarint(entries)
	e.bytes = entries[:length]
	count, entries := readUvarint(entries[length:])
	e.count = int64(count)
	if height > 0 {
		e.page, entries = readUvarint(entries)
		length, entries = readUvarint(entries)
		e.summary, entries = entries[:length], entries[length:]
	}
	return entries
}

// plainSize returns the size of a leaf's first entry if its length and its count
// take a byte each, as nearly all do, and else zero.
func plainSize(entries []byte) int {
	if length := int(entries[0]); length < 0x80 && entries[length+1] < 0x80 {
		return length + 2
	}
	return 0
}

func (e *item) appendTo(dst []byte, height byte) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(e.bytes))), e.bytes...)
	dst = binary.AppendUvarint(dst, uint64(e.count))
	if height > 0 {
		dst = binary.AppendUvarint(dst, e.page)
		dst = append(binary.AppendUvarint(dst, uint64(len(e.summary))), e.summary...)
	}
	return dst
}

func readRoot(group []byte) (height byte, nextPage uint64, entries []byte) {
	if len(group) == 0 {
		return 0, 0, nil
	}
	height, entries = group[0], group[1:]
	if height > 0 {
		nextPage, entries = readUvarint(entries)
	}
	return height, nextPage, entries
}

// IsLeaf reports whether a group that is not empty holds its items itself.
func IsLeaf(group []byte) bool { return group[0] == 0 }

// OnlyItem returns the item of a group that has just one.
func OnlyItem(group []byte) (bytes []byte, count int64, only bool) {
	if len(group) == 0 || group[0] != 0 {
		return nil, 0, false
	}
	var e item
	rest := e.read(group[1:], 0)
	return e.bytes, e.count, len(rest) == 0
}

// Count returns the total count of a group's items.
func Count(group []byte) int64 {
	height, _, entries := readRoot(group)
	return countEntries(entries, height)
}

func countEntries(entries []byte, height byte) int64 {
	var e item
	var total int64
	for len(entries) > 0 {
		entries = e.read(entries, height)
		total += e.count
	}
	return total
}

// level is the scratch for the node being read or rebuilt at one height.
type level struct {
	reading
	page    [1]Entry
	rebuilt []byte
	encoded []byte
}

func (h *Handle) level(height byte) *level {
	for int(height) >= len(h.levels) {
		h.levels = append(h.levels, &level{})
	}
	return h.levels[height]
}

// address makes l's entry a page of a group, and returns it.
func (l *level) address(a *Arrangement, group Key, page uint64) *Entry {
	e := &l.page[0]
	e.Bytes = append(binary.AppendUvarint(e.Bytes[:0], page), group.Bytes...)
	e.Hash, e.position = group.Hash, a.pagePosition(group.Hash, page)
	return e
}

func (a *Arrangement) pagePosition(groupHash uint32, page uint64) position {
	within := (groupHash + uint32((page+1)*0x9e3779b97f4a7c15>>32)) % shardSpan
	return a.position(groupHash&^(shardSpan-1)|within) | pageBit
}

// readPage returns the entries of a page, valid until another page of that height is read or written.
func (h *Handle) readPage(group Key, page uint64, height byte, when When) ([]byte, error) {
	l := h.level(height)
	e := l.address(h.bottom(), group, page)
	if err := h.read(&l.reading, l.page[:], when); err != nil {
		return nil, err
	}
	if len(e.Value) == 0 || e.Value[0] != height {
		return nil, errMissingPage
	}
	return e.Value[1:], nil
}

// Walk visits a group's items in order, starting at the given rank, until visit
// returns false. The group is the value that was fetched for key at when. Items
// are valid during the call, and the first one's count leaves out the copies
// before the rank.
func (h *Handle) Walk(key Key, group []byte, when When, rank int64, visit func(item []byte, count int64) bool) error {
	height, _, entries := readRoot(group)
	_, err := h.walk(key, entries, height, when, rank, visit)
	return err
}

func (h *Handle) walk(key Key, entries []byte, height byte, when When, skip int64, visit func([]byte, int64) bool) (bool, error) {
	var e item
	for len(entries) > 0 {
		entries = e.read(entries, height)
		if skip >= e.count {
			skip -= e.count
			continue
		}
		if height == 0 {
			if !visit(e.bytes, e.count-skip) {
				return false, nil
			}
		} else {
			child, err := h.readPage(key, e.page, height-1, when)
			if err != nil {
				return false, err
			}
			if more, err := h.walk(key, child, height-1, when, skip, visit); !more {
				return false, err
			}
		}
		skip = 0
	}
	return true, nil
}

// ItemAt appends to dst the item of a group at a rank, if there is one, and
// returns the total count of the items before it.
func (h *Handle) ItemAt(dst []byte, key Key, group []byte, when When, rank int64) (found []byte, before int64, err error) {
	height, _, entries := readRoot(group)
	for e := (item{}); len(entries) > 0; {
		entries = e.read(entries, height)
		switch {
		case rank >= before+e.count:
			before += e.count
		case height == 0:
			return append(dst, e.bytes...), before, nil
		default:
			height--
			if entries, err = h.readPage(key, e.page, height, when); err != nil {
				return nil, 0, err
			}
		}
	}
	return dst, before, nil
}
