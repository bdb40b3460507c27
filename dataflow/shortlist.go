package dataflow

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// shortlist has every right row of a nearestJoin up to some place in one left row's order, and no other.
//
// It is stored as uvarints: the copies, 1 if it is complete, and for each entry its rank, count and length, and then its item.
type shortlist struct {
	// copies are those of the left row.
	copies int64
	// complete says that it has all the right rows. Otherwise it has those up to end, which may itself be gone.
	complete bool
	end      shortlisted
	entries  []shortlisted
	// most bounds the entries.
	most    int
	changed bool
}

type shortlisted struct {
	rank  uint64
	item  []byte
	count int64
}

func compareShortlisted(a, b shortlisted) int {
	if a.rank != b.rank {
		return cmp.Compare(a.rank, b.rank)
	}
	return bytes.Compare(a.item, b.item)
}

func copiesIn(stored []byte) int64 {
	copies, _ := binary.Uvarint(stored)
	return int64(copies)
}

// decodeShortlist borrows from stored, which is empty for a left row that has no copies.
func decodeShortlist(stored []byte) (l shortlist) {
	next := func() uint64 {
		value, size := binary.Uvarint(stored)
		stored = stored[size:]
		return value
	}
	l.copies = int64(next())
	for l.complete = next() == 1; len(stored) > 0; {
		rank, count, length := next(), next(), next()
		l.end, stored = shortlisted{rank, stored[:length], int64(count)}, stored[length:]
		l.entries = append(l.entries, l.end)
	}
	return l
}

// encode takes one that is complete or has entries.
func (l *shortlist) encode(dst []byte) []byte {
	if l.copies == 0 {
		return dst
	}
	if dst = append(binary.AppendUvarint(dst, uint64(l.copies)), 0); l.complete {
		dst[len(dst)-1] = 1
	}
	for _, e := range l.entries {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, e.rank), uint64(e.count))
		dst = append(binary.AppendUvarint(dst, uint64(len(e.item))), e.item...)
	}
	return dst
}

// reopened returns a copy to change.
func (l *shortlist) reopened(copies int64, most int) shortlist {
	return shortlist{copies: copies, complete: l.complete, end: l.end, entries: slices.Clone(l.entries), most: most}
}

// reaches reports whether a right row belongs on the list.
func (l *shortlist) reaches(rank uint64, item []byte) bool {
	return l.complete || compareShortlisted(shortlisted{rank: rank, item: item}, l.end) <= 0
}

// change takes a row that the list reaches.
func (l *shortlist) change(rank uint64, item []byte, diff int64) {
	l.changed = true
	place, found := slices.BinarySearchFunc(l.entries, shortlisted{rank: rank, item: item}, compareShortlisted)
	if !found {
		l.entries = slices.Insert(l.entries, place, shortlisted{rank, slices.Clone(item), diff})
	} else if l.entries[place].count += diff; l.entries[place].count == 0 {
		l.entries = slices.Delete(l.entries, place, place+1)
	}
	if len(l.entries) > l.most {
		l.entries, l.complete, l.end = l.entries[:l.most], false, l.entries[l.most-1]
	}
}

func (l *shortlist) rows() (total int64) {
	for _, e := range l.entries {
		total += e.count
	}
	return total
}

// eachFirst visits the items of so many rows.
func (l *shortlist) eachFirst(rows int64, visit func(item []byte, count int64)) {
	for i := 0; i < len(l.entries) && rows > 0 && l.copies > 0; i++ {
		visit(l.entries[i].item, min(l.entries[i].count, rows))
		rows -= l.entries[i].count
	}
}
