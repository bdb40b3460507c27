package arrangement

import (
	"slices"
)

// An entry is dirty from its first write after a Freeze until the next Flush. Each
// Flush adds a run with the entries that have changed since the one before, so the
// runs up to a flushed version are the whole state as of that version.

// Pause is called between the parts of a long task, which ends at its error.
type Pause func() error

// Dirty returns a bound on the entries written since the last Freeze. It is called between steps.
func (a *Arrangement) Dirty() (entries int) {
	if a.frozen == 0 {
		return a.Entries()
	}
	for i := range a.partitions {
		entries += len(a.partitions[i].dirty)
	}
	return entries
}

// Freeze sets the dirty entries aside for flushes up to a version, which is that of
// the last step, and reports whether there are any. No Flush may be under way.
func (a *Arrangement) Freeze(version uint64) bool {
	if a.Dirty() == 0 {
		return a.flushed < a.frozen
	}
	a.frozenAll, a.frozen, a.frozenSorted = a.frozenAll || a.frozen == 0, version, false
	a.eachPartition(func(part *partition) {
		if a.frozenAt == nil {
			a.frozenAt = part.dirty
		} else {
			a.frozenAt = append(a.frozenAt, part.dirty...)
		}
		part.dirty = nil
	})
	return true
}

// Flush writes the frozen entries as of a version, whose undo the caller keeps.
// It may run beside steps. After an error it can be tried again.
func (a *Arrangement) Flush(pause Pause, version uint64) error {
	if version <= a.flushed || version < a.since {
		return nil
	}
	if !a.frozenAll && !a.frozenSorted {
		a.frozenAt, a.frozenSorted = slices.Compact(sortPositions(a.frozenAt)), true
	}
	a.runsMutex.RLock()
	f := flusher{a: a, version: version, writer: runWriter{store: a.disk.Store}, first: len(a.runs) == 0}
	a.runsMutex.RUnlock()
	written, err := f.writer.finish(version, 0, f.writeAll(pause))
	if err != nil {
		return err
	}
	a.runsMutex.Lock()
	defer a.runsMutex.Unlock()
	if a.flushed = min(version, a.frozen); written != nil {
		written.Stale, written.version = f.stale, a.flushed
		a.replaceRuns(len(a.runs), len(a.runs), written)
	}
	if a.flushed == a.frozen {
		a.frozenAt, a.frozenAll = nil, false
	}
	return nil
}

// pauseEvery is in entries.
const pauseEvery = 1 << 9

type flusher struct {
	a       *Arrangement
	version uint64
	writer  runWriter
	// first says that there is no older run for a deletion to hide anything in.
	first    bool
	stale    int64
	unpaused int
	// copied has some entries, so that the lock is not held while they are written.
	copied []byte
	slots  []slot
	tied   []runEntry
}

func (f *flusher) writeAll(pause Pause) error {
	const lockedPositions = 64
	a, listed := f.a, f.a.frozenAt
	var positions []position
	for number := range a.shards {
		if a.frozenAll {
			positions = a.positionsIn(number, positions[:0])
		} else {
			count, _ := slices.BinarySearchFunc(listed, number+1, func(p position, next int) int { return 2*(p.shard()-next) + 1 })
			positions, listed = listed[:count], listed[count:]
		}
		for chunk := range slices.Chunk(positions, lockedPositions) {
			f.copy(chunk)
			for e, rest := (runEntry{}), f.copied; len(rest) > 0; {
				rest = e.read(rest)
				f.writer.add(&e)
			}
			if f.writer.out.Err != nil {
				return f.writer.out.Err
			}
		}
		if f.unpaused += len(positions); f.unpaused < pauseEvery {
			continue
		}
		f.unpaused = 0
		if err := pause(); err != nil {
			return err
		}
	}
	return nil
}

// positionsIn returns, reusing dst, the positions of a shard's records in order.
func (a *Arrangement) positionsIn(number int, dst []position) []position {
	part := a.partitionOf(position(number * shardSpan))
	part.mutex.Lock()
	for _, s := range a.shards[number].slots {
		if s != 0 {
			dst = append(dst, s.position())
		}
	}
	part.mutex.Unlock()
	return slices.Compact(sortPositions(dst))
}

// copy gathers the entries at some positions of one shard that the last run lacks.
func (f *flusher) copy(positions []position) {
	a, first := f.a, positions[0]
	part, table, records := a.partitionOf(first), &a.shards[first.shard()], a.slabOf(first)
	part.mutex.Lock()
	defer part.mutex.Unlock()
	f.copied = f.copied[:0]
	f.slots = f.slots[:0]
	// Passes of their own overlap the cache misses on the slots, and on the records.
	for _, p := range positions {
		a.prefetchSlot(p)
	}
	for _, p := range positions {
		table.at(p, func(s slot) { f.slots = append(f.slots, s) })
	}
	records.prefetchAll(f.slots)
	for _, s := range f.slots {
		records.at(s.ref()).prefetchValue()
	}
	for rest := f.slots; len(rest) > 0; {
		p := rest[0].position()
		for f.tied = f.tied[:0]; len(rest) > 0 && rest[0].position() == p; rest = rest[1:] {
			r := records.at(rest[0].ref())
			if written, value := part.undo.asOf(r, f.version); written > a.flushed && (len(value) > 0 || !f.first) {
				f.tied = append(f.tied, runEntry{p, r.key(), value})
				if r.mayBeStored() {
					f.stale++
				}
				if len(value) == 0 {
					f.stale++
				}
			}
		}
		if len(f.tied) > 1 {
			slices.SortFunc(f.tied, func(x, y runEntry) int { return x.compare(&y) })
		}
		for i := range f.tied {
			f.copied = f.tied[i].appendTo(f.copied)
		}
	}
}

// sortPositions is a radix sort, and may return its argument or a copy.
func sortPositions(from []position) []position {
	const digitBits, digits, radixFrom = 11, 1 << 11, 1024
	if len(from) < radixFrom {
		slices.Sort(from)
		return from
	}
	to := make([]position, len(from))
	for shift := 0; shift < 32; shift += digitBits {
		var starts [digits]int
		for _, p := range from {
			starts[p>>shift%digits]++
		}
		total := 0
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, p := range from {
			to[starts[p>>shift%digits]] = p
			starts[p>>shift%digits]++
		}
		from, to = to, from
	}
	return from
}

// unflush takes back what has been flushed of the open epoch.
func (a *Arrangement) unflush(published uint64) {
	a.runsMutex.Lock()
	defer a.runsMutex.Unlock()
	a.replaceRuns(len(a.visibleRuns(published)), len(a.runs), nil)
	a.frozen, a.flushed = published, min(a.flushed, published)
}
