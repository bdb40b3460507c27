package arrangement

import (
	"slices"
	"time"
)

// overlapped is how many slots have their records prefetched together.
const overlapped = 64

// Slabs returns how many parts a's memory has, each of which can be evicted from by itself.
func (a *Arrangement) Slabs() int { return len(a.slabs) }

// evictable returns the version up to which every reader from horizon on finds an entry in the runs.
func (a *Arrangement) evictable(horizon uint64) uint64 {
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	if visible := a.visibleRuns(horizon); a.flushed > horizon && len(visible) > 0 {
		return visible[len(visible)-1].version
	} else if a.flushed > horizon {
		return 0
	}
	return a.flushed
}

// Evict is the hand of a clock passing one slab: it drops the flushed entries that
// have not been used lately, or with all every flushed one, and cools the others.
// It runs between steps, after a has been reclaimed to horizon.
func (a *Arrangement) Evict(number int, horizon uint64, all bool) {
	records := &a.slabs[number]
	if records.heldBytes == 0 {
		return
	}
	forgoHugePages()
	// Copying the rest has to pay.
	clean, unused, worthwhile := a.evictable(horizon), records.heldBytes-records.liveBytes, records.heldBytes/12
	if all {
		a.rebuild(number, func(r *record) bool { return r.version() <= clean })
		return
	}
	if clean == records.countedAt && unused+records.cleanBytes < worthwhile {
		return
	}
	flushed, cold := a.cool(number, clean)
	if unused+cold >= worthwhile {
		a.rebuild(number, func(r *record) bool { return r.heat == 0 && r.version() <= clean })
		flushed -= cold
	}
	records.countedAt, records.cleanBytes = clean, flushed
}

// cool returns the bytes of a slab's records up to a version, and of those among them that it leaves cold.
func (a *Arrangement) cool(number int, clean uint64) (flushed, cold int) {
	records := &a.slabs[number]
	first, end := a.shardsOf(number)
	for _, table := range a.shards[first:end] {
		for slots := range slices.Chunk(table.slots, overlapped) {
			records.prefetchAll(slots)
			for _, s := range slots {
				if s == 0 {
					continue
				}
				r := records.at(s.ref())
				if r.heat -= min(r.heat, 1); r.isDeleted() {
					r.heat = 0
				}
				if r.version() <= clean {
					if flushed += r.size(); r.heat == 0 {
						cold += r.size()
					}
				}
			}
		}
	}
	return flushed, cold
}

// Tidy gives up the memory of deleted entries, in the slabs that are mostly such.
// It is called like Evict, and reports whether it has finished. After a deadline it begins no second slab.
func (a *Arrangement) Tidy(horizon uint64, deadline time.Time) (finished bool) {
	const worthwhile = 4 * pageSize
	clean := a.evictable(horizon)
	for number := range a.slabs {
		if s := &a.slabs[number]; s.heldBytes > 2*(s.liveBytes-s.buriedBytes)+worthwhile {
			a.rebuild(number, func(r *record) bool { return r.isDeleted() && r.version() <= clean })
			if time.Now().After(deadline) {
				return false
			}
		}
	}
	return true
}

func (a *Arrangement) shardsOf(slab int) (first, end int) {
	return FirstShard(slab, len(a.slabs)), FirstShard(slab+1, len(a.slabs))
}

// rebuild copies a slab and its shards' tables without the records that drops picks.
// Copying gives the memory back whole, where freeing would leave it in holes.
func (a *Arrangement) rebuild(number int, drops func(*record) bool) {
	first, end := a.shardsOf(number)
	old, part := &a.slabs[number], a.partitionOf(position(first*shardSpan))
	// Only the writer changes what is read here, so readers go on until the exchange.
	var copied slab
	var kept []slot
	tables := slices.Clone(a.shards[first:end])
	for i := range tables {
		table := &tables[i]
		kept = kept[:0]
		for slots := range slices.Chunk(table.slots, overlapped) {
			old.prefetchAll(slots)
			for _, s := range slots {
				if s == 0 {
					continue
				}
				if r := old.at(s.ref()); !drops(r) {
					kept = append(kept, makeSlot(s.position(), copied.copyOf(r)))
				} else if !r.isDeleted() || r.version() > a.frozen {
					table.evicted = true
				}
			}
		}
		table.refill(kept)
	}
	part.mutex.Lock()
	defer part.mutex.Unlock()
	for i := range tables {
		part.heldBytes += slotSize * (len(tables[i].slots) - len(a.shards[first+i].slots))
	}
	part.heldBytes += copied.heldBytes - old.heldBytes
	copy(a.shards[first:end], tables)
	*old = copied
	a.account(part)
}

// warm keeps in memory what a read has found in the runs, and returns its size.
func (a *Arrangement) warm(misses []miss) (bytes int) {
	for _, m := range misses {
		if len(m.Value) == 0 {
			continue
		}
		part := a.partitionOf(m.position)
		part.mutex.Lock()
		if a.locate(m.Entry); m.record == nil {
			m.record = a.insert(part, m.position, m.Bytes, m.Value)
			m.record.stamp(m.found.version, true)
			bytes += m.record.size()
			a.slabOf(m.position).cleanBytes += m.record.size()
			a.account(part)
		}
		part.mutex.Unlock()
	}
	return bytes
}

// Clear empties an arrangement that has one user, and no runs that it needs again.
func (a *Arrangement) Clear() {
	a.Release()
	clear(a.partitions)
	clear(a.slabs)
	clear(a.shards[:])
	a.frozen, a.flushed = 0, 0
}
