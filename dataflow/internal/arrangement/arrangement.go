package arrangement

import (
	"math/bits"
	"sync"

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
}

// Arrangement is a versioned map from keys to values, in partitions that each
// have one writer.
//
// A write changes an entry's record in place, after copying its value to the
// undo log. A read as of an older version follows the record's link into that
// log, which Reclaim cuts behind the oldest reader.
type Arrangement struct {
	id uint64
	// multiplier orders each arrangement's keys differently. Filling one table
	// in the order of another would pile its keys into a single cluster.
	multiplier uint32
	store      Store
	iterated   bool
	partitions []partition
	shards     [Shards]shard
}

// New returns an empty arrangement. The id names its entries in store, which
// may be nil if it is never evicted.
func New(id uint64, workers int, store Store) *Arrangement {
	mixed := bits.RotateLeft64((id+1)*0x9e3779b97f4a7c15, 29) * 0xbf58476d1ce4e5b9
	return &Arrangement{id: id, multiplier: uint32(mixed>>32) | 1, store: store, partitions: make([]partition, workers)}
}

// Overlay returns an empty arrangement, for one worker, to lay over a.
func (a *Arrangement) Overlay() *Arrangement {
	overlay := New(a.id, 1, nil)
	overlay.iterated = a.iterated
	return overlay
}

func (a *Arrangement) position(hash uint32) position {
	return position(hash&^(shardSpan-1) | (hash*a.multiplier<<1)%shardSpan)
}

func (a *Arrangement) partitionOf(p position) *partition {
	return &a.partitions[p.shard()*len(a.partitions)/Shards]
}

// Bytes returns the memory that a's records take, undo included.
func (a *Arrangement) Bytes() int {
	total := 0
	for i := range a.partitions {
		p := &a.partitions[i]
		p.mutex.Lock()
		total += p.records.liveBytes + p.undo.bytes()
		p.mutex.Unlock()
	}
	return total
}

// partition is the records of one worker's shards.
type partition struct {
	// mutex is held by the writer to change the partition or its shards, and by
	// readers outside the step to look. The writer reads without it.
	mutex   sync.Mutex
	records slab
	undo    undoLog
	round   roundLog
	// Keeps neighbouring partitions out of one cache line.
	_ [64]byte
}

// locate sets the record of an entry whose position is set.
func (a *Arrangement) locate(e *Entry) {
	_, e.record = a.shards[e.position.shard()].find(&a.partitionOf(e.position).records, e.position, e.Bytes)
}

// put sets the value of a located entry in the current step, with its partition
// locked. An empty value deletes it.
func (a *Arrangement) put(part *partition, e *Entry, value []byte, clock *Clock) {
	if a.iterated {
		part.round.save(e)
	}
	if e.record == nil {
		e.record = a.insert(part, e.position, e.Bytes, value)
		part.undo.written = append(part.undo.written, e.position)
	} else {
		old := e.record.value()
		if part.undo.save(e.position, e.record, old, clock); len(old) == len(value) {
			copy(old, value)
		} else {
			e.record = a.replace(part, e.position, e.record, value)
		}
	}
	e.record.setVersion(clock.Step)
	if len(value) == 0 {
		part.undo.deleted = append(part.undo.deleted, deletion{clock.Step, e.position})
	}
}

// insert adds a record, of version zero, for a key that has none.
func (a *Arrangement) insert(part *partition, p position, key, value []byte) *record {
	added := part.records.allocate(recordSize(len(key), len(value)))
	r := part.records.at(added)
	r.init(key, value)
	a.shards[p.shard()].insert(makeSlot(p, added))
	return r
}

// replace gives a record another value, and returns it, moved if its size class changed.
func (a *Arrangement) replace(part *partition, p position, r *record, value []byte) *record {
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
	i, _ := table.find(&part.records, p, key)
	added := part.records.allocate(recordSize(len(key), len(value)))
	moved := part.records.at(added)
	moved.init(key, value)
	moved.stamp, moved.older, moved.interim = r.stamp, r.older, r.interim
	part.records.release(table.slots[i].ref())
	table.slots[i] = makeSlot(p, added)
	return moved
}

// remove takes out a record and its slot.
func (a *Arrangement) remove(part *partition, p position, r *record) {
	table := &a.shards[p.shard()]
	i, _ := table.find(&part.records, p, r.key())
	part.records.release(table.slots[i].ref())
	table.remove(i)
}
