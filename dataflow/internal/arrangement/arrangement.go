package arrangement

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"
)

// Key is a key with its hash.
type Key struct {
	Bytes []byte
	Hash  uint32
}

// KeyOf hashes a key. The hash is stable across processes and versions.
func KeyOf(bytes []byte) Key { return Key{Bytes: bytes, Hash: uint32(xxh3.Hash(bytes) >> 32)} }

// Worker returns which of so many workers owns the key.
func (k Key) Worker(workers int) int { return int(k.Hash>>24) * workers / Shards }

// FirstShard returns the first shard of a worker; the next worker's ends its range.
func FirstShard(worker, workers int) int { return (worker*Shards + workers - 1) / workers }

// Clock tells writers which versions to use. Versions count steps: an epoch is
// one or more steps, and readers pin the version of its last.
type Clock struct {
	// Step is the version being written.
	Step uint64
	// Published is the newest version that a reader can have pinned.
	Published uint64
	// Bulk says that the step is one of so many rows that a pause of milliseconds does not matter.
	Bulk bool
}

// Arrangement is a versioned map from keys to values, in partitions that each
// have one writer.
//
// A write changes an entry's record in place, after copying its value to the
// undo log. A read as of an older version follows the record's link into that
// log, which Reclaim cuts behind the oldest reader. What memory lacks is in the
// runs: see flush.go.
type Arrangement struct {
	id uint64
	// multiplier orders each arrangement's keys differently. Filling one table
	// in the order of another would pile its keys into a single cluster.
	multiplier            uint32
	iterated, prefersHuge bool
	partitions            []partition
	// slabs divide the shards as partitions do, but more finely.
	slabs  []slab
	shards [Shards]shard
	disk   *Disk
	// meter, if set, has the memory that a holds added to it.
	meter *atomic.Int64
	// since is the version before which nobody can read a.
	since uint64

	// frozen is the version of the last Freeze that found anything, or zero. Until a
	// flush reaches it, frozenAt has the positions that it set aside, or frozenAll stands for all.
	frozen                  uint64
	frozenAt                []position
	frozenAll, frozenSorted bool

	// runsMutex is held for reading while the runs' files are.
	runsMutex sync.RWMutex
	// runs are oldest first, and complete up to the version flushed.
	runs    []*run
	flushed uint64
	// readsSlowly is for how many more batches the runs are expected not to be in the system's cache.
	readsSlowly atomic.Int32
}

// evictedSlabs is about how many slabs an arrangement has that is evicted bit by bit.
const evictedSlabs = 32

// New returns an empty arrangement. The id decides the order of its runs.
func New(id uint64, workers int, disk *Disk) *Arrangement {
	return newArrangement(id, workers, workers*max(evictedSlabs/workers, 1), disk)
}

// NewPrivate returns an empty arrangement for one goroutine's use. Disk may be nil if it is never flushed.
func NewPrivate(id uint64, disk *Disk) *Arrangement { return newArrangement(id, 1, 1, disk) }

func newArrangement(id uint64, workers, slabs int, disk *Disk) *Arrangement {
	mixed := bits.RotateLeft64((id+1)*0x9e3779b97f4a7c15, 29) * 0xbf58476d1ce4e5b9
	return &Arrangement{id: id, multiplier: uint32(mixed>>32) | 1, disk: disk, partitions: make([]partition, workers), slabs: make([]slab, slabs)}
}

// PreferHugePages is for an arrangement whose old entries will be changed at random, which they make quicker.
// It gets them only in bulk steps, since in a virtual machine the first touch of one can take 7 ms.
func (a *Arrangement) PreferHugePages() { a.prefersHuge = true }

// ID returns the id that a was made with.
func (a *Arrangement) ID() uint64 { return a.id }

// Overlay returns an empty arrangement, for one worker, to lay over a.
func (a *Arrangement) Overlay() *Arrangement {
	overlay := NewPrivate(a.id, nil)
	overlay.iterated = a.iterated
	return overlay
}

// BeginAt says that a, which has been filled under a clock of its own, is read from a later version on.
func (a *Arrangement) BeginAt(version uint64) { a.since = version }

func (a *Arrangement) position(hash uint32) position {
	return position(hash&^(shardSpan-1) | (hash*a.multiplier<<1)%shardSpan)
}

func (a *Arrangement) partitionOf(p position) *partition {
	return &a.partitions[p.shard()*len(a.partitions)/Shards]
}

func (a *Arrangement) slabOf(p position) *slab { return &a.slabs[uint(p.shard()*len(a.slabs))/Shards] }

// partition is one worker's shards.
type partition struct {
	// mutex is held by the writer to change the partition, its slabs or its shards,
	// and by readers outside the step to look. The writer reads without it.
	mutex sync.Mutex
	undo  undoLog
	round roundLog
	// dirty has the position of each entry that has been written since the last Freeze, if there was one.
	dirty []position
	// heldBytes is the size of its slabs and tables, and metered what the meter has been told.
	heldBytes, metered int
	// huge says that the memory for the latest write was to be in huge pages.
	huge bool
	_    Apart
}

// Apart ends a struct that one worker writes, and keeps its neighbour out of the same pair of cache lines.
type Apart [128]byte

// Scratch returns an empty buffer that shares no cache line with another.
func Scratch() []byte { return make([]byte, 0, len(Apart{})) }

// lockForStep waits out a reader without sleeping. One holds the lock for microseconds, and a
// step that sleeps may not have a core again for milliseconds.
func (p *partition) lockForStep() {
	const patience = 300 * time.Microsecond
	if p.mutex.TryLock() {
		return
	}
	for began := time.Now(); time.Since(began) < patience; {
		if p.mutex.TryLock() {
			return
		}
	}
	p.mutex.Lock()
}

// locate sets the record of an entry whose position is set.
func (a *Arrangement) locate(e *Entry) {
	_, e.record = a.shards[e.position.shard()].find(a.slabOf(e.position), e.position, e.Bytes)
}

// put sets the value of a located entry in the current step, with its partition
// locked. An empty value deletes it. Warmed says that the entry would have a record if the runs had it.
func (a *Arrangement) put(part *partition, e *Entry, value []byte, clock *Clock, warmed bool) {
	if a.iterated {
		part.round.save(e)
	}
	part.huge = a.prefersHuge && clock.Bulk
	wasClean := e.record == nil || e.record.version() <= a.frozen
	stored := wasClean
	if e.record == nil {
		e.record = a.insert(part, e.position, e.Bytes, value)
		part.undo.written = append(part.undo.written, e.position)
		stored = !warmed && a.shards[e.position.shard()].evicted
	} else {
		old := e.record.value()
		if len(old) == 0 && e.record.mayBeStored() {
			records := a.slabOf(e.position)
			records.buriedBytes = max(records.buriedBytes-e.record.size(), 0)
		}
		if part.undo.save(e.position, e.record, old, clock); len(old) == len(value) {
			copy(old, value)
		} else {
			e.record = a.replace(part, e.position, e.record, value)
		}
	}
	if e.record.stamp(clock.Step, stored); wasClean && a.frozen != 0 {
		part.dirty = append(part.dirty, e.position)
	}
	switch {
	case len(value) > 0:
	case e.record.mayBeStored():
		// A flush has to pass the deletion on, and then Tidy takes it.
		a.slabOf(e.position).buriedBytes += e.record.size()
	default:
		part.undo.deleted = append(part.undo.deleted, deletion{clock.Step, e.position})
	}
}

func (a *Arrangement) allocate(part *partition, p position, key, value []byte) (ref, *record) {
	records := a.slabOf(p)
	held := records.heldBytes
	added := records.allocate(recordSize(len(key), len(value)), part.huge)
	part.heldBytes += records.heldBytes - held
	r := records.at(added)
	r.init(key, value)
	return added, r
}

func (a *Arrangement) release(part *partition, s slot) {
	records := a.slabOf(s.position())
	held := records.heldBytes
	records.release(s.ref())
	part.heldBytes += records.heldBytes - held
}

// insert adds a record, without a version, for a key that has none.
func (a *Arrangement) insert(part *partition, p position, key, value []byte) *record {
	added, r := a.allocate(part, p, key, value)
	table := &a.shards[p.shard()]
	slots := len(table.slots)
	table.insert(makeSlot(p, added), part.huge)
	part.heldBytes += slotSize * (len(table.slots) - slots)
	return r
}

// replace gives a record another value, and returns it, moved if its size class changed.
func (a *Arrangement) replace(part *partition, p position, r *record, value []byte) *record {
	if room := r.room(); len(value) == 0 && room <= largestRoom {
		r.valueLen = vacated + uint32(room)
		return r
	}
	class, _ := sizeClass(r.size())
	if newClass, _ := sizeClass(r.sizeWith(len(value))); newClass != class {
		return a.move(part, p, r, value)
	}
	r.valueLen = uint32(len(value))
	copy(r.value(), value)
	return r
}

func (a *Arrangement) move(part *partition, p position, r *record, value []byte) *record {
	table, key := &a.shards[p.shard()], r.key()
	i, _ := table.find(a.slabOf(p), p, key)
	added, moved := a.allocate(part, p, key, value)
	*moved = *r
	moved.valueLen = uint32(len(value))
	a.release(part, table.slots[i])
	table.slots[i] = makeSlot(p, added)
	return moved
}

// remove takes out a record and its slot.
func (a *Arrangement) remove(part *partition, p position, r *record) {
	table := &a.shards[p.shard()]
	i, _ := table.find(a.slabOf(p), p, r.key())
	a.release(part, table.slots[i])
	table.remove(i)
}
