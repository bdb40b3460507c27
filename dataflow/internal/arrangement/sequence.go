package arrangement

import (
	"bytes"
	"sort"
)

// Summarizer folds items, in order, into the summary that a branch keeps for
// each of its subtrees.
type Summarizer interface {
	Reset()
	AddItem(item []byte, count int64)
	AddSummary(summary []byte)
	AppendSummary(dst []byte) []byte
}

// Sequence reads one state of one group by rank, where an item with a count of
// n has n ranks. Each method costs O(log n) plus what it visits, and recently
// read pages are kept decoded. An item is valid until the next call.
//
// After a failed read, Err is set and the results mean nothing.
type Sequence struct {
	Err error

	handle *Handle
	key    Key
	when   When
	root   decoded
	// cache has some pages of each height. Those of an earlier opening are stale.
	cache   []*[cachedPages]decoded
	opening uint64
}

const cachedPages = 16

// decoded is a copy of a node.
type decoded struct {
	opening, page uint64
	height        byte
	data          []byte
	entries       []item
	// ends has, for each entry, the total count up to and including it.
	ends []int64
}

func (d *decoded) load(entries []byte, height byte) {
	d.data, d.height, d.entries, d.ends = append(d.data[:0], entries...), height, d.entries[:0], d.ends[:0]
	var e item
	for rest, total := d.data, int64(0); len(rest) > 0; {
		rest = e.read(rest, height)
		total += e.count
		d.entries, d.ends = append(d.entries, e), append(d.ends, total)
	}
}

// holding returns the entry that has a rank, or the number of entries.
func (d *decoded) holding(rank int64) int {
	low, high := 0, len(d.ends)
	for low < high {
		if middle := (low + high) / 2; d.ends[middle] > rank {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (d *decoded) start(entry int) int64 { return d.ends[entry] - d.entries[entry].count }

// Open points s at the group that h fetched for key at when. It keeps key, and
// copies the group.
func (s *Sequence) Open(h *Handle, key Key, group []byte, when When) {
	s.handle, s.key, s.when, s.Err = h, key, when, nil
	s.opening++
	height, _, entries := readRoot(group)
	s.root.load(entries, height)
}

// Len returns the total count.
func (s *Sequence) Len() int64 {
	if len(s.root.ends) == 0 {
		return 0
	}
	return s.root.ends[len(s.root.ends)-1]
}

// child returns the page of an entry, which has no entries after a failed read.
func (s *Sequence) child(parent *decoded, entry int) *decoded {
	height, page := parent.height-1, parent.entries[entry].page
	for int(height) >= len(s.cache) {
		s.cache = append(s.cache, new([cachedPages]decoded))
	}
	d := &s.cache[height][page%cachedPages]
	if d.opening != s.opening || d.page != page {
		entries, err := s.handle.readPage(s.key, page, height, s.when)
		if err != nil {
			s.Err = err
		}
		d.opening, d.page = s.opening, page
		d.load(entries, height)
	}
	return d
}

// At returns the item at a rank, or nil if there is none.
func (s *Sequence) At(rank int64) []byte {
	for d := &s.root; rank >= 0; {
		entry := d.holding(rank)
		if entry == len(d.entries) {
			break
		}
		if d.height == 0 {
			return d.entries[entry].bytes
		}
		rank, d = rank-d.start(entry), s.child(d, entry)
	}
	return nil
}

// Below returns the count of the items that sort before every item with a prefix.
func (s *Sequence) Below(prefix []byte) int64 { return s.rank(prefix, 0) }

// Through returns the count of the items that have a prefix or sort before it.
func (s *Sequence) Through(prefix []byte) int64 { return s.rank(prefix, 1) }

// rank counts the items whose start compares with prefix as less than limit.
func (s *Sequence) rank(prefix []byte, limit int) (rank int64) {
	for d := &s.root; ; {
		passed := sort.Search(len(d.entries), func(i int) bool {
			item := d.entries[i].bytes
			return bytes.Compare(item[:min(len(item), len(prefix))], prefix) >= limit
		})
		if passed == 0 {
			return rank
		}
		if d.height == 0 {
			return rank + d.ends[passed-1]
		}
		rank, d = rank+d.start(passed-1), s.child(d, passed-1)
	}
}

// Each visits the items from rank first up to end, with their counts in that
// range, until visit fails. Visit must not use s.
func (s *Sequence) Each(first, end int64, visit func(item []byte, count int64) error) error {
	return s.Search(first, end, nil, visit)
}

// Search is Each, passing over the subtrees whose summary is not wanted.
func (s *Sequence) Search(first, end int64, wanted func(summary []byte) bool, visit func(item []byte, count int64) error) error {
	if err := s.search(&s.root, first, end, wanted, visit); err != nil {
		return err
	}
	return s.Err
}

func (s *Sequence) search(d *decoded, first, end int64, wanted func([]byte) bool, visit func([]byte, int64) error) (err error) {
	for i := d.holding(first); err == nil && first < end && i < len(d.entries) && d.start(i) < end; i++ {
		switch e, start := &d.entries[i], d.start(i); {
		case d.height == 0:
			err = visit(e.bytes, min(end, d.ends[i])-max(first, start))
		case wanted == nil || wanted(e.summary):
			err = s.search(s.child(d, i), first-start, end-start, wanted, visit)
		}
	}
	return err
}

// Fold adds the ranks from first up to end to a summarizer of the kind that the
// group was written with.
func (s *Sequence) Fold(first, end int64, into Summarizer) { s.fold(&s.root, first, end, into) }

func (s *Sequence) fold(d *decoded, first, end int64, into Summarizer) {
	for i := d.holding(first); first < end && i < len(d.entries) && d.start(i) < end; i++ {
		switch e, start := &d.entries[i], d.start(i); {
		case d.height == 0:
			into.AddItem(e.bytes, min(end, d.ends[i])-max(first, start))
		case first <= start && d.ends[i] <= end:
			into.AddSummary(e.summary)
		default:
			s.fold(s.child(d, i), first-start, end-start, into)
		}
	}
}

// Revision is a group on both sides of a run of changes, by When.
type Revision [2]Sequence

// Revise merges a run, which may be nil, into the group that was fetched for e
// Now, and opens both of its states.
func (r *Revision) Revise(h *Handle, e *Entry, changes *Changes, run *Run) (err error) {
	group := e.Value
	r[Before].Open(h, e.Key, group, Before)
	if run != nil {
		group, err = h.Merge(e, changes, int(run.First), int(run.End))
	}
	if err == nil {
		r[Now].Open(h, e.Key, group, Now)
	}
	return err
}

// Err returns the error of either state.
func (r *Revision) Err() error {
	if r[Now].Err != nil {
		return r[Now].Err
	}
	return r[Before].Err
}
