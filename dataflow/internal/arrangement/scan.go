package arrangement

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// scanChunk is roughly how many entries a scan copies under one hold of a lock.
const scanChunk = 512

// scanner reads an arrangement by ranges of positions. It has up to three layers:
// the handle's own memory, its base's, and the runs.
type scanner struct {
	*Handle
	// layers has the entries of the range that each memory knows, in copies.
	layers  [2][]runEntry
	copies  reading
	slots   []slot
	records []*record
	// cursors are on runs, and keep their places for as long as those stay the same.
	runs    []*run
	cursors []*cursor
	// blocks and merged are for a range that is in several layers.
	blocks [2]cursor
	merged []*cursor
	buffer [2][]byte
}

// Scan visits the present entries of the shards from first up to end. It goes by
// ranges of positions and holds no lock while it calls visit, which may use h.
func (h *Handle) Scan(first, end int, visit func(key, value []byte) error) error {
	s := cmp.Or(h.idleScanner, &scanner{Handle: h})
	h.idleScanner = nil
	defer s.rest()
	for number := first; number < end; number++ {
		entries, err := s.estimate(number)
		if err != nil {
			return err
		}
		if entries == 0 {
			continue
		}
		width := max(shardSpan>>bits.Len(uint(entries/scanChunk)), 2)
		for start := number * shardSpan; start < (number+1)*shardSpan; start += width {
			found, err := s.scanRange(position(start), position(start+width-1))
			h.Touched += int64(len(found))
			for i := 0; i < len(found) && err == nil; i++ {
				if len(found[i].value) > 0 {
					err = visit(found[i].key, found[i].value)
				}
			}
			if err != nil {
				return err
			}
		}
	}
	// An expired reader may have skipped shards that were emptied since.
	return h.checkPin()
}

// rest keeps a scanner's buffers for the next scan, unless they are large, and nothing that they point to.
func (s *scanner) rest() {
	const modest = 1 << 20
	clear(s.records[:cap(s.records)])
	if s.runs == nil && cap(s.copies.copies) <= modest {
		s.idleScanner = s
	}
}

// version returns that of the runs which the scan sees.
func (s *scanner) version() uint64 {
	if s.base != nil {
		return s.pin.Version
	}
	return math.MaxUint64
}

// estimate returns roughly how many entries a shard has, and zero only if it has none.
func (s *scanner) estimate(number int) (entries int, err error) {
	a, first := s.bottom(), position(number*shardSpan)
	if s.own != nil && s.base != nil {
		entries = int(s.own.shards[number].count)
	}
	part := a.partitionOf(first)
	part.mutex.Lock()
	entries += int(a.shards[number].count)
	inRuns := a.shards[number].evicted || part.undo.lacks(s.version())
	part.mutex.Unlock()
	if !inRuns {
		return entries, nil
	}
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	for _, r := range a.visibleRuns(s.version()) {
		d, err := r.load(a.disk)
		if err != nil {
			return 0, err
		}
		entries += 1 + (d.sectionOf(first+shardSpan-1)-d.sectionOf(first))*int(r.Entries)/len(d.sections)
	}
	return entries, nil
}

// scanRange returns the entries of a range, among which there may be deleted ones.
func (s *scanner) scanRange(first, last position) (found []runEntry, err error) {
	s.copies.copies, s.layers[0], s.layers[1] = s.copies.copies[:0], s.layers[0][:0], s.layers[1][:0]
	inRuns := false
	if s.own != nil {
		inRuns, err = s.scanMemory(0, s.own, s.clock.Step, first, last)
	}
	if s.base != nil && err == nil {
		inRuns, err = s.scanMemory(1, s.base, s.pin.Version, first, last)
	}
	switch {
	case err != nil:
		return nil, err
	case !inRuns && len(s.layers[0]) == 0:
		return s.layers[1], nil
	case !inRuns && len(s.layers[1]) == 0:
		return s.layers[0], nil
	}
	if found, err = s.mergeLayers(inRuns, first, last); err != nil {
		return nil, err
	}
	return found, s.checkPin()
}

func (s *scanner) scanMemory(layer int, a *Arrangement, version uint64, first, last position) (inRuns bool, err error) {
	part, table, records := a.partitionOf(first), &a.shards[first.shard()], a.slabOf(first)
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if err := s.checkPin(); err != nil || part.undo.lacks(version) {
		return true, err
	}
	s.slots, s.records = s.slots[:0], s.records[:0]
	table.each(first, last, func(at slot) {
		if at.position()&pageBit == 0 {
			s.slots = append(s.slots, at)
		}
	})
	// Passes of their own overlap the cache misses on the records, and then on their values.
	for _, at := range s.slots {
		s.records = append(s.records, records.prefetched(at.ref()))
	}
	for _, r := range s.records {
		r.prefetchValue()
	}
	for i, r := range s.records {
		if written, value := part.undo.asOf(r, version); written != 0 {
			s.layers[layer] = append(s.layers[layer], runEntry{s.slots[i].position(), s.copies.keep(r.key()), s.copies.keep(value)})
		}
	}
	return table.evicted, nil
}

func (s *scanner) mergeLayers(inRuns bool, first, last position) ([]runEntry, error) {
	s.merged = s.merged[:0]
	for i, layer := range s.layers {
		slices.SortFunc(layer, func(a, b runEntry) int { return a.compare(&b) })
		s.buffer[i] = s.buffer[i][:0]
		for j := range layer {
			s.buffer[i] = layer[j].appendTo(s.buffer[i])
		}
		s.blocks[i] = cursor{age: i - len(s.layers), block: s.buffer[i]}
		_ = s.blocks[i].next() // It reads no file.
		s.merged = append(s.merged, &s.blocks[i])
	}
	if a := s.bottom(); inRuns {
		a.runsMutex.RLock()
		defer a.runsMutex.RUnlock()
		if err := s.seekRuns(a, first); err != nil {
			return nil, err
		}
		s.merged = append(s.merged, s.cursors...)
	}
	s.copies.copies, s.layers[0] = s.copies.copies[:0], s.layers[0][:0]
	_, err := eachNewest(s.merged, last, func(e *runEntry) error {
		if e.position&pageBit == 0 && len(e.value) > 0 {
			s.layers[0] = append(s.layers[0], runEntry{e.position, s.copies.keep(e.key), s.copies.keep(e.value)})
		}
		return nil
	})
	return s.layers[0], err
}

func (s *scanner) seekRuns(a *Arrangement, first position) error {
	if runs := a.visibleRuns(s.version()); !slices.Equal(runs, s.runs) {
		s.runs, s.cursors = runs, s.cursors[:0]
		for i, r := range runs {
			s.cursors = append(s.cursors, r.cursor(len(runs)-i))
		}
	}
	for i, r := range s.runs {
		d, err := r.load(a.disk)
		if err == nil {
			err = s.cursors[i].seek(d, first)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
