package arrangement

import "slices"

// undoLog has what a partition's writes replaced.
type undoLog struct {
	// older has a value for each entry's first write in an epoch. It serves
	// pinned readers, and is cut by Reclaim.
	older images
	// interim has the values that this step replaced and that an earlier step of
	// its epoch wrote. No reader can have pinned them, so they go when it ends.
	interim images
	// steps says where each step's part of older ends.
	steps []stepEnd
	// written lists the entries first written in the open epoch, of which the
	// first ended belong to steps that have ended. rewritten lists those in interim.
	written, rewritten []position
	ended              int
	// deleted lists the records that can go once no reader is older than they are.
	deleted []deletion
	// reclaimed is the version before which a reader must go to the runs alone.
	reclaimed uint64
}

// lacks reports whether memory no longer has the state as of a version.
func (u *undoLog) lacks(version uint64) bool { return version < u.reclaimed }

type stepEnd struct {
	version uint64
	end     imageRef
}

type deletion struct {
	version  uint64
	position position
}

const deletionSize = 16

func (u *undoLog) heldBytes() int {
	return cap(u.older.data) + cap(u.interim.data) + 4*(cap(u.written)+cap(u.rewritten)) + deletionSize*cap(u.deleted)
}

func (u *undoLog) bytes() int {
	return len(u.older.data) - u.older.dead + deletionSize*len(u.deleted)
}

// save keeps a record's value, which the current step is about to replace.
func (u *undoLog) save(p position, r *record, value []byte, clock *Clock) {
	switch version := r.version(); {
	case version <= clock.Published:
		r.older, r.interim = u.older.add(r, value), 0
		u.written = append(u.written, p)
	case version < clock.Step:
		r.interim = u.interim.add(r, value)
		u.rewritten = append(u.rewritten, p)
	}
}

// asOf returns a record's value as of a published version or a later one than
// its own, and the version that wrote it. That is zero if the record did not exist then.
func (u *undoLog) asOf(r *record, version uint64) (written uint64, value []byte) {
	written, older, value := r.version(), r.older, r.value()
	for written > version {
		if older == 0 {
			return 0, nil
		}
		written, older, value = u.older.at(older)
	}
	return written, value
}

// beforeStep returns the value that the current step replaced in a record.
func (u *undoLog) beforeStep(r *record) (value []byte, known bool) {
	if r.interim == 0 {
		written, value := u.asOf(r, r.version()-1)
		return value, written != 0
	}
	_, _, value = u.interim.at(r.interim)
	return value, true
}

// eachPartition calls change for each partition, holding its lock.
func (a *Arrangement) eachPartition(change func(*partition)) {
	for i := range a.partitions {
		part := &a.partitions[i]
		part.lockForStep()
		change(part)
		a.account(part)
		part.mutex.Unlock()
	}
}

// EndStep keeps the current step. After it, only the whole epoch can be undone.
func (a *Arrangement) EndStep(clock *Clock) {
	a.eachPartition(func(part *partition) { part.undo.endStep(clock.Step) })
}

func (u *undoLog) endStep(version uint64) {
	if last := len(u.steps) - 1; last < 0 && len(u.older.data) > u.older.dead || last >= 0 && u.steps[last].end != u.older.end() {
		u.steps = append(u.steps, stepEnd{version, u.older.end()})
	}
	u.interim.dropBefore(u.interim.end())
	u.rewritten, u.ended = u.rewritten[:0], len(u.written)
}

// UndoStep takes back the current step, which has not ended.
func (a *Arrangement) UndoStep(clock *Clock) {
	a.eachPartition(func(part *partition) {
		u := &part.undo
		a.restore(part, u.rewritten, clock.Step-1, true)
		a.restore(part, u.written[u.ended:], clock.Step-1, true)
		u.written = u.written[:u.ended]
		u.endStep(clock.Step)
	})
}

// UndoEpoch takes back every step since the published version. They have all ended.
func (a *Arrangement) UndoEpoch(clock *Clock) {
	a.eachPartition(func(part *partition) {
		u := &part.undo
		if !u.lacks(clock.Published) {
			a.restore(part, u.written, clock.Published, false)
		}
		u.written, u.ended = u.written[:0], 0
	})
	if a.frozen > clock.Published {
		a.unflush(clock.Published)
	}
	if !a.partitions[0].undo.lacks(clock.Published) {
		return
	}
	// The epoch has outgrown memory, and the runs have the state before it.
	for number := range a.slabs {
		a.rebuild(number, func(r *record) bool { return r.version() > clock.Published })
	}
	// Evicting a deletion left no mark on its shard, and the key is now back in the runs.
	for i := range a.shards {
		part := a.partitionOf(position(i * shardSpan))
		part.mutex.Lock()
		a.shards[i].evicted = true
		part.mutex.Unlock()
	}
}

// restore gives the records at some positions that are newer than a version their earlier values.
func (a *Arrangement) restore(part *partition, positions []position, version uint64, withinStep bool) {
	newer := func(r *record) bool { return r.version() > version }
	for _, p := range positions {
		table, records := &a.shards[p.shard()], a.slabOf(p)
		for r := table.first(records, p, newer); r != nil; r = table.first(records, p, newer) {
			queue, image := &part.undo.older, r.older
			if withinStep && r.interim != 0 {
				queue, image = &part.undo.interim, r.interim
			}
			if image == 0 {
				a.remove(part, p, r)
				continue
			}
			written, older, value := queue.at(image)
			r = a.replace(part, p, r, value)
			r.stamp(written, false)
			r.older = older
		}
	}
}

// Reclaim releases the undo that no reader at or after horizon needs, and
// returns the bytes of undo that remain. Earlier readers must be at flushed versions.
// It is called between epochs, or within one that has just been flushed.
func (a *Arrangement) Reclaim(horizon uint64) (remaining int) {
	a.eachPartition(func(part *partition) {
		u, steps, deletions := &part.undo, 0, 0
		u.reclaimed = max(u.reclaimed, horizon)
		for steps < len(u.steps) && u.steps[steps].version <= horizon {
			steps++
		}
		if steps > 0 {
			u.older.dropBefore(u.steps[steps-1].end)
		}
		for deletions < len(u.deleted) && u.deleted[deletions].version <= horizon {
			deletions++
		}
		a.removeAllDeleted(part, u.deleted[:deletions], horizon)
		u.steps, u.deleted = dropFront(u.steps, steps), dropFront(u.deleted, deletions)
		u.written, u.rewritten, u.ended = dropFront(u.written, len(u.written)), dropFront(u.rewritten, 0), 0
		u.interim.dropBefore(u.interim.end())
		remaining += u.bytes()
	})
	return remaining
}

// ShrinkUndo lets go of the buffers of undo, once all of it has been reclaimed.
func (a *Arrangement) ShrinkUndo() {
	a.eachPartition(func(part *partition) { part.undo = undoLog{reclaimed: part.undo.reclaimed} })
}

func (a *Arrangement) removeAllDeleted(part *partition, deletions []deletion, horizon uint64) {
	for chunk := range slices.Chunk(deletions, FetchSize) {
		for _, d := range chunk {
			a.prefetchSlot(d.position)
		}
		for _, d := range chunk {
			a.likelyRecord(d.position)
		}
		for _, d := range chunk {
			a.removeDeleted(part, d.position, horizon)
		}
	}
}

func (a *Arrangement) removeDeleted(part *partition, p position, horizon uint64) {
	records := a.slabOf(p)
	r := a.shards[p.shard()].first(records, p, func(r *record) bool { return r.isDeleted() && r.version() <= horizon })
	switch {
	case r == nil:
	case r.mayBeStored() || r.version() <= a.frozen:
		records.buriedBytes += r.size()
	default:
		a.remove(part, p, r)
	}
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
