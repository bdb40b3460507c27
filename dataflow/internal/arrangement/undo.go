package arrangement

// undoLog lists what a partition's steps wrote, oldest first.
type undoLog struct {
	// entries has one for an entry's first write in an epoch, and one for each deletion.
	entries []undoEntry
	steps   []undoStep
	// interim lists what this step wrote over an earlier step of its own epoch.
	// No reader can have pinned the record between, so it goes when the step ends.
	interim []position
	bytes   int
}

type undoEntry struct {
	position position
	// replaced is the record to release when no reader needs it, zero if the
	// entry is new, or deletion.
	replaced ref
}

// deletion marks an entry whose slot can go once no reader is older than it.
const deletion = ^ref(0)

const undoEntrySize = 8

type undoStep struct {
	version        uint64
	entries, bytes int
}

func (u *undoLog) add(version uint64, p position, replaced ref, size int) {
	if len(u.steps) == 0 || u.steps[len(u.steps)-1].version != version {
		u.steps = append(u.steps, undoStep{version: version})
	}
	step := &u.steps[len(u.steps)-1]
	step.entries++
	step.bytes += size + undoEntrySize
	u.bytes += size + undoEntrySize
	u.entries = append(u.entries, undoEntry{p, replaced})
}

// eachPartition calls change for each partition, holding its lock.
func (a *Arrangement) eachPartition(change func(*partition)) {
	for i := range a.partitions {
		part := &a.partitions[i]
		part.mutex.Lock()
		change(part)
		part.mutex.Unlock()
	}
}

// EndStep keeps the current step. After it, only the whole epoch can be undone.
func (a *Arrangement) EndStep(clock *Clock) {
	a.eachPartition(func(part *partition) {
		records := &part.records
		for _, p := range part.undo.interim {
			a.shards[p.shard()].rewrite(p, func(r ref) ref {
				newest := records.at(r)
				if between := newest.older; newest.version == clock.Step && between != 0 && records.at(between).version > clock.Published {
					newest.older = records.at(between).older
					records.release(between)
				}
				return r
			})
		}
		part.undo.interim = part.undo.interim[:0]
	})
}

// Undo takes back what was written after a version, which is either the
// published one or the one before a step that has not ended.
func (a *Arrangement) Undo(version uint64) {
	a.eachPartition(func(part *partition) {
		records, undo := &part.records, &part.undo
		restore := func(r ref) ref {
			for r != 0 && records.at(r).version > version {
				older := records.at(r).older
				records.release(r)
				r = older
			}
			return r
		}
		for _, p := range undo.interim {
			a.shards[p.shard()].rewrite(p, restore)
		}
		undo.interim = undo.interim[:0]
		for len(undo.steps) > 0 && undo.steps[len(undo.steps)-1].version > version {
			step := undo.steps[len(undo.steps)-1]
			kept := len(undo.entries) - step.entries
			for _, entry := range undo.entries[kept:] {
				a.shards[entry.position.shard()].rewrite(entry.position, restore)
			}
			undo.entries, undo.steps = undo.entries[:kept], undo.steps[:len(undo.steps)-1]
			undo.bytes -= step.bytes
		}
	})
}

// Reclaim releases the undo that no reader at or after horizon needs, and
// returns the bytes of undo that remain.
func (a *Arrangement) Reclaim(horizon uint64) (remaining int) {
	a.eachPartition(func(part *partition) {
		undo := &part.undo
		steps, entries := 0, 0
		for ; steps < len(undo.steps) && undo.steps[steps].version <= horizon; steps++ {
			entries += undo.steps[steps].entries
			undo.bytes -= undo.steps[steps].bytes
		}
		for _, entry := range undo.entries[:entries] {
			if entry.replaced == deletion {
				a.removeDeleted(part, entry.position, horizon)
			} else if entry.replaced != 0 {
				part.records.release(entry.replaced)
			}
		}
		undo.steps, undo.entries = dropFront(undo.steps, steps), dropFront(undo.entries, entries)
		remaining += undo.bytes
	})
	return remaining
}

func (a *Arrangement) removeDeleted(part *partition, p position, horizon uint64) {
	table := &a.shards[p.shard()]
	if table.evicted > 0 {
		// The record hides the store's value until eviction deletes that too.
		return
	}
	table.rewrite(p, func(r ref) ref {
		if newest := part.records.at(r); newest.valueLen > 0 || newest.version > horizon {
			return r
		}
		part.records.release(r)
		return 0
	})
}

// dropFront removes the first n of a queue, and reuses a modest buffer once it is empty.
func dropFront[T any](queue []T, n int) []T {
	const reusable = 1 << 16
	switch {
	case n < len(queue):
		return queue[n:]
	case cap(queue) > reusable:
		return nil
	}
	return queue[:0]
}
