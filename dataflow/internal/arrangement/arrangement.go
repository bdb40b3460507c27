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
// A write adds a record in front of the entry's older ones, and a read takes
// the first record no newer than its version. Older records are the undo that
// pinned readers need, and are released by Reclaim.
type Arrangement struct {
	id uint64
	// multiplier orders each arrangement's keys differently. Filling one table
	// in the order of another would pile its keys into a single cluster.
	multiplier uint32
	store      Store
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
func (a *Arrangement) Overlay() *Arrangement { return New(a.id, 1, nil) }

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
		total += p.records.liveBytes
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
	// Keeps neighbouring partitions out of one cache line.
	_ [64]byte
}

// visible returns the record of a key at a version, or nil if memory has none.
func (a *Arrangement) visible(p position, key []byte, version uint64) *record {
	records := &a.partitionOf(p).records
	_, newest := a.shards[p.shard()].find(records, p, key)
	return records.asOf(newest, version)
}

func (s *slab) asOf(r *record, version uint64) *record {
	for r != nil && r.version > version {
		if r.older == 0 {
			return nil
		}
		r = s.at(r.older)
	}
	return r
}

// put sets a key's value in the current step. An empty value deletes it.
func (a *Arrangement) put(p position, key, value []byte, clock *Clock) {
	part, table := a.partitionOf(p), &a.shards[p.shard()]
	part.mutex.Lock()
	defer part.mutex.Unlock()
	i, newest := table.find(&part.records, p, key)
	written, header := part.records.write(key, value, clock.Step)
	switch {
	case newest == nil:
		table.insert(makeSlot(p, written))
		part.undo.add(clock.Step, p, 0, 0)
	case newest.version == clock.Step:
		header.older = newest.older
		part.records.release(table.slots[i].ref())
	case newest.version > clock.Published:
		header.older = table.slots[i].ref()
		part.undo.interim = append(part.undo.interim, p)
	default:
		header.older = table.slots[i].ref()
		part.undo.add(clock.Step, p, header.older, int(newest.size))
	}
	if newest != nil {
		table.slots[i] = makeSlot(p, written)
	}
	if len(value) == 0 {
		part.undo.add(clock.Step, p, deletion, 0)
	}
}

func (s *slab) write(key, value []byte, version uint64) (ref, *record) {
	r, header := s.allocate(len(key) + len(value))
	header.version, header.older = version, 0
	header.keyLen, header.valueLen = uint32(len(key)), uint32(len(value))
	body := header.body()
	copy(body[copy(body, key):], value)
	return r, header
}
