package arrangement

import (
	"slices"
	"sync/atomic"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Pin is a published version that a reader holds.
type Pin struct {
	Version uint64
	// Expired is set before the undo that the pin needs is released.
	Expired atomic.Bool
}

// ErrExpired is the error of a read through an expired pin.
var ErrExpired = sqlerr.New(sqlerr.SnapshotTooOld, "snapshot too old").
	WithDetail("Too much has changed since this statement or transaction began.").
	WithHint("Run it again, and fetch its rows without long pauses.")

// When chooses between the two states that an operator can read during a step.
type When uint64

// The state with the step's writes so far, and the state before the step.
const (
	Now    When = 0
	Before When = 1
)

// FetchSize is how many keys to Fetch at once: enough to overlap their cache
// misses, and few enough that they stay cached until they are used.
const FetchSize = 128

// Handle is one goroutine's way to an arrangement. It reads its own arrangement
// first, then the base at a pinned version, then the store; it writes only its
// own. A live operator has no base, a query has only a base, and a what-if has
// a private overlay as its own.
type Handle struct {
	own   *Arrangement
	clock *Clock
	base  *Arrangement
	pin   *Pin
	// Warms lets reads keep what they find in the store. Only the writer of the
	// keys' partition may set it.
	Warms bool
	// Touched counts the entries and pages read and written.
	Touched int64

	fetched reading
	// levels has the scratch of each depth of a tree.
	levels []*level
}

// reading is the result of a read, and owns what had to be copied for it.
type reading struct {
	positions []position
	values    [][]byte
	copies    []byte
	// missing lists the indexes that only the store can answer.
	missing []int
	// sink keeps the loads of prefetch from being optimised away.
	sink uint64
}

func (r *reading) keep(value []byte) []byte {
	start := len(r.copies)
	r.copies = append(r.copies, value...)
	return r.copies[start:len(r.copies):len(r.copies)]
}

// NewHandle returns a handle. Either own and clock, or base and pin, may be nil.
func NewHandle(own *Arrangement, clock *Clock, base *Arrangement, pin *Pin) *Handle {
	return &Handle{own: own, clock: clock, base: base, pin: pin}
}

// bottom returns the arrangement whose store is read.
func (h *Handle) bottom() *Arrangement {
	if h.base != nil {
		return h.base
	}
	return h.own
}

// Bytes returns the rough size of what h sees.
func (h *Handle) Bytes() int { return h.bottom().Bytes() }

// Fetch returns the value of each key, which is empty if the key is absent. The
// values are valid until the next Fetch, or until their key is written.
func (h *Handle) Fetch(keys []Key, when When) ([][]byte, error) {
	r, bottom := &h.fetched, h.bottom()
	r.positions = r.positions[:0]
	for i := range keys {
		r.positions = append(r.positions, bottom.position(keys[i].Hash))
	}
	if h.base == nil && len(keys) > 1 {
		h.own.prefetch(r)
	}
	err := h.read(r.sized(), keys, when)
	return r.values, err
}

func (r *reading) sized() *reading {
	r.values = slices.Grow(r.values[:0], len(r.positions))[:len(r.positions)]
	r.copies, r.missing = r.copies[:0], r.missing[:0]
	return r
}

// prefetch loads each key's slot, then its record. The loads of one loop do not
// depend on each other, so their cache misses overlap.
func (a *Arrangement) prefetch(r *reading) {
	var sink uint64
	for _, p := range r.positions {
		if table := &a.shards[p.shard()]; len(table.slots) > 0 {
			sink += uint64(table.slots[table.home(p)])
		}
	}
	for _, p := range r.positions {
		table := &a.shards[p.shard()]
		if len(table.slots) == 0 {
			continue
		}
		for i := table.home(p); table.slots[i] != 0; i = table.next(i) {
			if table.slots[i].position() == p {
				sink += a.partitionOf(p).records.at(table.slots[i].ref()).version
				break
			}
		}
	}
	r.sink = sink
}

func (h *Handle) read(r *reading, keys []Key, when When) error {
	h.Touched += int64(len(keys))
	for i, p := range r.positions {
		r.values[i] = nil
		if h.own != nil {
			if found := h.own.visible(p, keys[i].Bytes, h.clock.Step-uint64(when)); found != nil {
				r.values[i] = found.value()
				continue
			}
		}
		if h.base != nil {
			if err := h.readBase(r, i, keys[i].Bytes); err != nil {
				return err
			}
		} else if h.own.shards[p.shard()].evicted > 0 {
			r.missing = append(r.missing, i)
		}
	}
	if len(r.missing) == 0 {
		return nil
	}
	return h.readStore(r, keys)
}

func (h *Handle) readBase(r *reading, i int, key []byte) error {
	p := r.positions[i]
	part := h.base.partitionOf(p)
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if err := h.checkPin(); err != nil {
		return err
	}
	if found := h.base.visible(p, key, h.pin.Version); found != nil {
		r.values[i] = r.keep(found.value())
	} else if h.base.shards[p.shard()].evicted > 0 {
		r.missing = append(r.missing, i)
	}
	return nil
}

// readStore needs no lock: the store takes only values that every pin sees, so
// a key that memory lacked has the same value there for as long as the pin holds.
func (h *Handle) readStore(r *reading, keys []Key) error {
	bottom := h.bottom()
	storeKeys := make([][]byte, len(r.missing))
	for j, i := range r.missing {
		storeKeys[j] = bottom.storeKey(uint64(r.positions[i]), keys[i].Bytes)
	}
	err := bottom.store.Get(storeKeys, func(j int, value []byte) { r.values[r.missing[j]] = r.keep(value) })
	if err != nil {
		return err
	}
	for _, i := range r.missing {
		if h.Warms && len(r.values[i]) > 0 {
			bottom.warm(r.positions[i], keys[i].Bytes, r.values[i])
		}
	}
	return h.checkPin()
}

func (h *Handle) checkPin() error {
	if h.pin != nil && h.pin.Expired.Load() {
		return ErrExpired
	}
	return nil
}

// Put sets the value of a key, or deletes the key if value is empty.
func (h *Handle) Put(key Key, value []byte) {
	h.Touched++
	h.own.put(h.own.position(key.Hash), key.Bytes, value, h.clock)
}
