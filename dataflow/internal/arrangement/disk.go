package arrangement

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/freshet-db/freshet/dataflow/store"
)

// Disk is where arrangements keep their runs. It is safe for concurrent use.
type Disk struct {
	Store store.Store
	// CacheLimit is the bytes of runs' indexes and filters that may be in memory.
	CacheLimit int
	// WarmLimit is the bytes that one handle may bring into memory in one step.
	WarmLimit int

	mutex sync.Mutex
	// caches has those of the runs that have been read, and wanted the sum of their sizes.
	caches map[*cachedRecords]bool
	wanted atomic.Int64
}

// cachedRecords has a record for each section of a run, once it has been read.
type cachedRecords struct {
	admitted atomic.Bool
	bytes    int
	records  []atomic.Pointer[[]byte]
}

func (d *Disk) offer(c *cachedRecords, sections, bytes int) {
	const overhead = 40
	c.bytes, c.records = bytes+overhead*sections, make([]atomic.Pointer[[]byte], sections)
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.caches == nil {
		d.caches = map[*cachedRecords]bool{}
	}
	if d.caches[c] = true; int(d.wanted.Add(int64(c.bytes))) <= d.CacheLimit {
		c.admitted.Store(true)
	} else {
		d.admitSmallest()
	}
}

func (d *Disk) withdraw(caches ...*cachedRecords) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	wasFull := int(d.wanted.Load()) > d.CacheLimit
	for _, c := range caches {
		delete(d.caches, c)
		d.wanted.Add(-int64(c.bytes))
	}
	if wasFull {
		d.admitSmallest()
	}
}

// admitSmallest saves the most reads, since a lookup asks every run alike.
func (d *Disk) admitSmallest() {
	room := d.CacheLimit
	for _, c := range slices.SortedFunc(maps.Keys(d.caches), func(a, b *cachedRecords) int { return cmp.Compare(a.bytes, b.bytes) }) {
		if room -= c.bytes; c.admitted.Swap(room >= 0) && room < 0 {
			for i := range c.records {
				c.records[i].Store(nil)
			}
		}
	}
}

// CacheBytes bounds the memory that indexes and filters take now.
func (d *Disk) CacheBytes() int64 { return min(d.wanted.Load(), int64(d.CacheLimit)) }
