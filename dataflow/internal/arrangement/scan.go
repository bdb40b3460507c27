package arrangement

import (
	"encoding/binary"
	"math/bits"
)

// scanChunk is roughly how many entries a scan copies under one hold of a lock.
const scanChunk = 512

// scanned is one chunk of a scan.
type scanned struct {
	reading
	keys, values [][]byte
	// hidden has the keys that an upper layer has answered for. It is nil when
	// there is only one layer to read.
	hidden map[string]bool
}

func (s *scanned) add(key, value []byte) {
	if s.hidden != nil {
		if s.hidden[string(key)] {
			return
		}
		s.hidden[string(key)] = true
	}
	if len(value) > 0 {
		s.keys, s.values = append(s.keys, s.keep(key)), append(s.values, s.keep(value))
	}
}

// Scan visits the present entries of the shards from first up to end. It goes by
// ranges of positions and holds no lock while it calls visit, which may use h.
func (h *Handle) Scan(first, end int, visit func(key, value []byte) error) error {
	var chunk scanned
	for number := first; number < end; number++ {
		entries := h.own.entryBound(number) + h.base.entryBound(number)
		if entries == 0 {
			continue
		}
		width := max(shardSpan>>bits.Len(uint(entries/scanChunk)), 2)
		for start := number * shardSpan; start < (number+1)*shardSpan; start += width {
			if err := h.scanRange(&chunk, position(start), position(start+width-1)); err != nil {
				return err
			}
			h.Touched += int64(len(chunk.keys))
			for i, key := range chunk.keys {
				if err := visit(key, chunk.values[i]); err != nil {
					return err
				}
			}
		}
	}
	// An expired reader may have skipped shards that were emptied since.
	return h.checkPin()
}

func (a *Arrangement) entryBound(number int) int {
	if a == nil {
		return 0
	}
	part := a.partitionOf(position(number * shardSpan))
	part.mutex.Lock()
	defer part.mutex.Unlock()
	return int(a.shards[number].count) + int(a.shards[number].evicted)
}

func (h *Handle) scanRange(chunk *scanned, first, last position) error {
	chunk.keys, chunk.values, chunk.copies, chunk.hidden = chunk.keys[:0], chunk.values[:0], chunk.copies[:0], nil
	if h.own != nil && h.base != nil && h.own.shards[first.shard()].count > 0 {
		chunk.hidden = map[string]bool{}
	}
	var evicted bool
	var err error
	if h.own != nil {
		evicted, err = h.scanMemory(chunk, h.own, h.clock.Step, first, last)
	}
	if h.base != nil && err == nil {
		evicted, err = h.scanMemory(chunk, h.base, h.pin.Version, first, last)
	}
	if !evicted || err != nil {
		return err
	}
	bottom := h.bottom()
	err = bottom.store.Scan(bottom.storeKey(uint64(first), nil), bottom.storeKey(uint64(last)+1, nil), func(key, value []byte) {
		if position(binary.BigEndian.Uint32(key[8:]))&pageBit == 0 {
			chunk.add(key[storePrefixSize:], value)
		}
	})
	if err != nil {
		return err
	}
	return h.checkPin()
}

func (h *Handle) scanMemory(chunk *scanned, a *Arrangement, version uint64, first, last position) (evicted bool, err error) {
	part, table := a.partitionOf(first), &a.shards[first.shard()]
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if err := h.checkPin(); err != nil {
		return false, err
	}
	if table.evicted > 0 && chunk.hidden == nil {
		chunk.hidden = map[string]bool{}
	}
	// A first pass overlaps the cache misses on the records.
	table.each(first, last, func(s slot) { chunk.sink += part.records.at(s.ref()).stamp })
	table.each(first, last, func(s slot) {
		if s.position()&pageBit != 0 {
			return
		}
		r := part.records.at(s.ref())
		if value, known := part.undo.asOf(r, version); known {
			chunk.add(r.key(), value)
		}
	})
	return table.evicted > 0, nil
}
