package arrangement

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

var (
	errMissingPage = sqlerr.New(sqlerr.DataCorrupted, "a page of an arrangement is missing")
	errAbsentRow   = sqlerr.New(sqlerr.InternalError, "a change retracts a row that is not there")
)

// merger applies sorted changes to one group. It rebuilds only the nodes that
// they reach, so k changes to a group of n cost O(k log n). Empty pages are
// dropped, and others are never joined: the height follows the group's peak size.
type merger struct {
	h        *Handle
	key      Key
	changes  *Changes
	nextPage uint64
}

// Merge applies the changes from first up to end, which all have the entry's key,
// to the group that was fetched for it Now. It returns the new group, which is
// valid until the next Merge.
func (h *Handle) Merge(e *Entry, changes *Changes, first, end int) (group []byte, err error) {
	height, nextPage, entries := readRoot(e.Value)
	m := merger{h: h, key: e.Key, changes: changes, nextPage: nextPage}
	if height > 0 {
		entries, err = m.rebuild(entries, height, first, end)
	} else {
		// Most groups are one leaf and stay so. It is built behind its height, ready to store.
		h.leaf, err = m.rebuildLeaf(append(h.leaf[:0], 0), entries, first, end)
		if entries = h.leaf[1:]; err == nil && len(entries) > 0 && len(entries) <= pageSize {
			h.Put(e, h.leaf)
			return h.leaf, nil
		}
	}
	if err == nil {
		group, err = m.balance(entries, height)
	}
	if err == nil {
		h.Put(e, group)
	}
	return group, err
}

// balance returns the root for the top node's entries, adding or removing levels.
func (m *merger) balance(entries []byte, height byte) ([]byte, error) {
	h := m.h
	for oversized(entries, height) {
		parent := h.level(height + 1)
		parent.rebuilt = m.writePages(parent.rebuilt[:0], entries, height, m.newPage())
		entries, height = parent.rebuilt, height+1
	}
	for only := (item{}); height > 0 && len(entries) > 0 && len(only.read(entries, height)) == 0; {
		height--
		child, err := h.readPage(m.key, only.page, height, Now)
		if err != nil {
			return nil, err
		}
		l := h.level(height)
		l.rebuilt = append(l.rebuilt[:0], child...)
		entries = l.rebuilt
		m.putPage(only.page, height, nil)
	}
	l := h.level(height)
	l.encoded = l.encoded[:0]
	if len(entries) > 0 {
		l.encoded = append(l.encoded, height)
		if height > 0 {
			l.encoded = binary.AppendUvarint(l.encoded, m.nextPage)
		}
		l.encoded = append(l.encoded, entries...)
	}
	return l.encoded, nil
}

// rebuild returns a node's entries with the changes applied, however long they get.
func (m *merger) rebuild(entries []byte, height byte, first, end int) ([]byte, error) {
	l := m.h.level(height)
	var err error
	if height == 0 {
		l.rebuilt, err = m.rebuildLeaf(l.rebuilt[:0], entries, first, end)
	} else {
		l.rebuilt, err = m.rebuildBranch(l.rebuilt[:0], entries, height, first, end)
	}
	return l.rebuilt, err
}

func (m *merger) rebuildLeaf(dst, entries []byte, first, end int) ([]byte, error) {
	var existing, changed item
	for i := first; i < end; i++ {
		changed.bytes, changed.count = m.changes.At(i)
		unchanged, kept := entries, 0
		for len(entries) > 0 {
			entries = skipLesser(entries, changed.bytes)
			if kept = len(unchanged) - len(entries); len(entries) == 0 {
				break
			}
			rest := existing.read(entries, 0)
			order := compareItems(existing.bytes, changed.bytes)
			if order > 0 {
				break
			}
			entries = rest
			if order == 0 {
				changed.count += existing.count
				break
			}
			kept = len(unchanged) - len(entries)
		}
		if kept > 0 {
			dst = append(dst, unchanged[:kept]...)
		}
		if changed.count < 0 {
			return dst, errAbsentRow
		}
		if changed.count > 0 {
			dst = changed.appendTo(dst, 0)
		}
	}
	return append(dst, entries...), nil
}

// skipLesser passes over leading entries of a leaf whose first eight bytes show
// that they are less than target. It stops at any entry that is not plain.
func skipLesser(entries, target []byte) []byte {
	if cap(target) < 8 {
		return entries
	}
	// Neither item is a prefix of the other, so they differ before the shorter ends.
	mask := ^(uint64(math.MaxUint64) >> (8 * min(len(target), 8)))
	limit := binary.BigEndian.Uint64(target[:8]) & mask
	for len(entries) > 8 && binary.BigEndian.Uint64(entries[1:])&mask < limit {
		size := plainSize(entries)
		if size == 0 {
			break
		}
		entries = entries[size:]
	}
	return entries
}

// compareItems is bytes.Compare, without the call for short or early differences.
func compareItems(a, b []byte) int {
	if len(a) >= 8 && len(b) >= 8 {
		if order := cmp.Compare(binary.BigEndian.Uint64(a), binary.BigEndian.Uint64(b)); order != 0 {
			return order
		}
		return bytes.Compare(a, b)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return int(a[i]) - int(b[i])
		}
	}
	return len(a) - len(b)
}

func (m *merger) rebuildBranch(dst, entries []byte, height byte, first, end int) ([]byte, error) {
	var child, next item
	for rest := next.read(entries, height); first < end; {
		child = next
		encoded, stop := entries[:len(entries)-len(rest)], end
		if entries = rest; len(entries) > 0 {
			rest = next.read(entries, height)
			for stop = first; stop < end; stop++ {
				if changed, _ := m.changes.At(stop); compareItems(changed, next.bytes) >= 0 {
					break
				}
			}
		}
		if stop == first {
			dst = append(dst, encoded...)
			continue
		}
		below, err := m.h.readPage(m.key, child.page, height-1, Now)
		if err != nil {
			return dst, err
		}
		if below, err = m.rebuild(below, height-1, first, stop); err != nil {
			return dst, err
		}
		if m.h.Summarizer != nil || len(below) == 0 || len(below) > pageSize {
			dst, first = m.writePages(dst, below, height-1, child.page), stop
			continue
		}
		// It stays one page, whose count is known without reading it again.
		for ; first < stop; first++ {
			_, diff := m.changes.At(first)
			child.count += diff
		}
		var least item
		least.read(below, height-1)
		m.putPage(child.page, height-1, below)
		child.bytes, child.summary = least.bytes, nil
		dst = child.appendTo(dst, height)
	}
	return append(dst, entries...), nil
}

// pageLimit returns the size past which entries are split, going by the first.
func pageLimit(entries []byte, height byte) int {
	if len(entries) <= pageSize {
		return pageSize
	}
	var e item
	return min(max(pageItems*(len(entries)-len(e.read(entries, height))), pageSize), largestPage)
}

// oversized reports whether entries should be split. Splitting fewer than three
// could add levels without end when items are larger than a page.
func oversized(entries []byte, height byte) bool {
	if len(entries) <= pageLimit(entries, height) {
		return false
	}
	var e item
	entries = e.read(entries, height)
	return len(entries) > 0 && len(e.read(entries, height)) > 0
}

// writePages stores entries as evenly filled pages, the first under the given
// id, and appends the parent's entry for each.
func (m *merger) writePages(parent, entries []byte, height byte, page uint64) []byte {
	if len(entries) == 0 {
		m.putPage(page, height, nil)
		return parent
	}
	target := len(entries)
	if limit := pageLimit(entries, height); target > limit {
		target /= len(entries)/(limit*3/4) + 1
	}
	for {
		var e item
		rest := e.read(entries, height)
		summary := item{bytes: e.bytes, count: e.count, page: page}
		for taken := 1; len(rest) > 0 && (taken < 2 || len(entries)-len(rest) < target); taken++ {
			if size := plainSize(rest); height == 0 && size > 0 {
				summary.count, rest = summary.count+int64(rest[size-1]), rest[size:]
				continue
			}
			rest = e.read(rest, height)
			summary.count += e.count
		}
		m.putPage(page, height, entries[:len(entries)-len(rest)])
		summary.summary = m.summarize(entries[:len(entries)-len(rest)], height)
		parent = summary.appendTo(parent, height+1)
		if entries = rest; len(entries) == 0 {
			return parent
		}
		page = m.newPage()
	}
}

// summarize returns the summary of a page's entries, valid until its next call.
func (m *merger) summarize(entries []byte, height byte) []byte {
	h := m.h
	if h.Summarizer == nil {
		return nil
	}
	h.Summarizer.Reset()
	for e := (item{}); len(entries) > 0; {
		if entries = e.read(entries, height); height == 0 {
			h.Summarizer.AddItem(e.bytes, e.count)
		} else {
			h.Summarizer.AddSummary(e.summary)
		}
	}
	h.summary = h.Summarizer.AppendSummary(h.summary[:0])
	return h.summary
}

func (m *merger) newPage() uint64 {
	m.nextPage++
	return m.nextPage - 1
}

func (m *merger) putPage(page uint64, height byte, entries []byte) {
	h, l := m.h, m.h.level(height)
	e := l.address(h.own, m.key, page)
	h.own.locate(e)
	l.encoded = l.encoded[:0]
	if len(entries) > 0 {
		l.encoded = append(append(l.encoded, height), entries...)
	}
	h.Put(e, l.encoded)
}
