package arrangement

import "math/bits"

// Shards is the number of virtual shards. It never changes: a key's shard is
// the top byte of its hash.
const Shards = 256

// position places an entry: 8 bits of shard, 23 bits that order it within the
// shard, and a last bit that is set for pages.
type position uint32

const (
	pageBit   position = 1
	shardSpan          = 1 << 24
)

func (p position) shard() int { return int(p >> 24) }

// slot is a position and the ref of the entry's record, or zero.
type slot uint64

const slotSize = 8

func makeSlot(p position, r ref) slot { return slot(p)<<32 | slot(r) }
func (s slot) position() position     { return position(s >> 32) }
func (s slot) ref() ref               { return ref(s) }

// shard is a linear-probing table. Home slots ascend with positions, so a scan
// can resume at a position however the table has grown since.
type shard struct {
	slots []slot
	count uint32
	// evicted says that the runs may have entries that memory lacks. Until then, a miss is final.
	evicted bool
}

func (s *shard) home(p position) int {
	return int(uint64(p%shardSpan) * uint64(len(s.slots)) / shardSpan)
}

func (s *shard) next(i int) int { return (i + 1) & (len(s.slots) - 1) }

// find returns the index of a key's slot and its record, or a nil record.
func (s *shard) find(records *slab, p position, key []byte) (int, *record) {
	if len(s.slots) == 0 {
		return 0, nil
	}
	for i := s.home(p); ; i = s.next(i) {
		candidate := s.slots[i]
		if candidate == 0 {
			return i, nil
		}
		if candidate.position() == p {
			if found := records.at(candidate.ref()); string(found.key()) == string(key) {
				return i, found
			}
		}
	}
}

// insert adds the slot of a key that is absent.
func (s *shard) insert(added slot, huge bool) {
	if 10*int(s.count) >= 7*len(s.slots) {
		old := s.slots
		s.slots = fresh[slot](max(4, 2*len(old)), huge)
		for _, moved := range old {
			if moved != 0 {
				s.place(moved)
			}
		}
	}
	s.place(added)
	s.count++
}

// refill gives the shard a new table with the given slots.
func (s *shard) refill(slots []slot) {
	if s.slots, s.count = nil, uint32(len(slots)); len(slots) > 0 {
		s.slots = fresh[slot](max(4, 1<<bits.Len(uint(len(slots)*10/7))), false)
	}
	for _, kept := range slots {
		s.place(kept)
	}
}

func (s *shard) place(added slot) {
	i := s.home(added.position())
	for s.slots[i] != 0 {
		i = s.next(i)
	}
	s.slots[i] = added
}

// remove empties a slot and moves later ones back to keep their probes unbroken.
func (s *shard) remove(hole int) {
	mask := len(s.slots) - 1
	for i := s.next(hole); s.slots[i] != 0; i = s.next(i) {
		if (i-s.home(s.slots[i].position()))&mask >= (i-hole)&mask {
			s.slots[hole], hole = s.slots[i], i
		}
	}
	s.slots[hole] = 0
	s.count--
}

// first returns a record at p that matches, or nil.
func (s *shard) first(records *slab, p position, matches func(*record) bool) *record {
	if len(s.slots) == 0 {
		return nil
	}
	for i := s.home(p); s.slots[i] != 0; i = s.next(i) {
		if s.slots[i].position() == p && matches(records.at(s.slots[i].ref())) {
			return records.at(s.slots[i].ref())
		}
	}
	return nil
}

// at visits the slots at p.
func (s *shard) at(p position, visit func(slot)) {
	if len(s.slots) == 0 {
		return
	}
	for i := s.home(p); s.slots[i] != 0; i = s.next(i) {
		if s.slots[i].position() == p {
			visit(s.slots[i])
		}
	}
}

// each visits the slots whose positions are from first to last.
func (s *shard) each(first, last position, visit func(slot)) {
	if s.count == 0 {
		return
	}
	i, homes := s.home(first), s.home(last)-s.home(first)
	for visited := 0; visited < len(s.slots) && (visited <= homes || s.slots[i] != 0); visited++ {
		if found := s.slots[i]; found != 0 && found.position() >= first && found.position() <= last {
			visit(found)
		}
		i = s.next(i)
	}
}
