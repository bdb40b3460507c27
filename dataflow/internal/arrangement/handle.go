package arrangement

import (
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Pin is a published version that a reader holds.
type Pin struct {
	Version uint64
	// Expired is set before the undo that the pin needs is released.
	Expired atomic.Bool
}

// errExpired is the error of a read through an expired pin.
var errExpired = sqlerr.New(sqlerr.SnapshotTooOld, "snapshot too old").
	WithDetail("Too much has changed since this statement or transaction began.").
	WithHint("Run it again, and fetch its rows without long pauses.")

// Transition moves readers from one pinned version to another, in order of the keys' hashes.
type Transition struct {
	From, To *Pin
	// Keys with a hash under Done have moved, and those from there up to Moving do so in this step.
	Done, Moving uint64
}

func (t *Transition) pin(hash uint32, when When) *Pin {
	if uint64(hash) < t.Done || uint64(hash) < t.Moving && when == Now {
		return t.To
	}
	return t.From
}

// When chooses between the two states that an operator can read during a step.
type When uint64

// The state with the step's writes so far, and the state before the step.
const (
	Now    When = 0
	Before When = 1
)

// Sign is the diff with which a step outputs a row that is there as of w.
func (w When) Sign() int64 { return 1 - 2*int64(w) }

// FetchSize is how many keys to Fetch at once: enough to overlap their cache
// misses, and few enough that they stay cached until they are used.
const FetchSize = 128

// Handle is one goroutine's way to an arrangement. It reads its own arrangement
// first, then the base at a pinned version, then the runs; it writes only its
// own. A live operator has no base, a query has only a base, and a what-if has
// a private overlay as its own.
type Handle struct {
	own   *Arrangement
	clock *Clock
	base  *Arrangement
	pin   *Pin
	// Transition, if set, stands in for the pin in all but scans.
	Transition *Transition
	// Warms lets reads keep what they find in the runs, and count as uses. Only the
	// writer of the keys' partition may set it.
	Warms bool
	// warmedBytes is what reads have kept in the step warmedIn.
	warmedBytes int
	warmedIn    uint64
	// Summarizer, if set, gives the subtrees that Merge writes their summaries.
	Summarizer Summarizer
	// Touched counts the entries and pages read and written.
	Touched int64

	fetched       reading
	leaf, summary []byte
	// levels has the scratch of each depth of a tree.
	levels      []*level
	idleScanner *scanner
	_           Apart
}

// Entry is a key that has been fetched.
type Entry struct {
	Key
	// Value is empty if the key is absent. It is valid until the next Fetch, or
	// until the entry is written.
	Value []byte
	// Unchanged is for PutAll.
	Unchanged bool

	position position
	// record is the key's in the handle's own arrangement, or nil.
	record *record
}

// reading owns what had to be copied for a read.
type reading struct {
	copies []byte
	// missing lists the entries that only the runs can answer for, and block is what was last read of those.
	missing []miss
	asking  []*miss
	block   []byte
	// below lists the entries that an overlay leaves to its base.
	below []*Entry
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

// Onlooker returns a handle on what h reads that changes nothing, and so may read any partition while none is written.
func (h *Handle) Onlooker() *Handle { return NewHandle(h.own, h.clock, h.base, h.pin) }

// IsResident reports whether h finds every entry in its own arrangement's memory. Values then stay valid until they are written.
func (h *Handle) IsResident() bool {
	return h.base == nil && !slices.ContainsFunc(h.own.shards[:], func(s shard) bool { return s.evicted })
}

// Repin has h read its base at another version.
func (h *Handle) Repin(pin *Pin) { h.pin = pin }

// Version returns that of the graph which h reads, under any overlay.
func (h *Handle) Version() uint64 {
	if h.pin != nil {
		return h.pin.Version
	}
	return h.clock.Step
}

// bottom returns the arrangement whose runs are read.
func (h *Handle) bottom() *Arrangement {
	if h.base != nil {
		return h.base
	}
	return h.own
}

// Bytes returns the rough size of what h sees.
func (h *Handle) Bytes() int { return h.bottom().Bytes() }

// Fetch sets the Value of entries whose keys are set and distinct.
func (h *Handle) Fetch(entries []Entry, when When) error {
	bottom := h.bottom()
	for i := range entries {
		entries[i].position = bottom.position(entries[i].Hash)
	}
	return h.read(&h.fetched, entries, when)
}

// locateAll asks for each key's slot, then for its record, and then compares keys, so that their cache misses overlap.
func (a *Arrangement) locateAll(entries []Entry) {
	if len(entries) == 1 {
		a.locate(&entries[0])
		return
	}
	for i := range entries {
		a.prefetchSlot(entries[i].position)
	}
	for i := range entries {
		entries[i].record = a.likelyRecord(entries[i].position)
	}
	for i := range entries {
		if e := &entries[i]; e.record == nil {
			continue
		} else if sameBytes(e.record.key(), e.Bytes) {
			e.record.prefetchValue()
		} else {
			a.locate(e)
		}
	}
}

func (a *Arrangement) prefetchSlot(p position) {
	if table := &a.shards[p.shard()]; len(table.slots) > 0 {
		prefetch.Lines(unsafe.Pointer(&table.slots[table.home(p)]), 3*slotSize)
	}
}

// likelyRecord returns the first record at a position, which it has prefetched, or nil.
func (a *Arrangement) likelyRecord(p position) *record {
	table := &a.shards[p.shard()]
	if len(table.slots) == 0 {
		return nil
	}
	for i := table.home(p); table.slots[i] != 0; i = table.next(i) {
		if table.slots[i].position() == p {
			return a.slabOf(p).prefetched(table.slots[i].ref())
		}
	}
	return nil
}

// sameBytes spares short keys the call that == makes.
func sameBytes(a, b []byte) bool {
	if len(a) != len(b) || len(a) > 8 {
		return string(a) == string(b)
	}
	for i := range a {
		if a[i] != b[i] {
			return false
		}
	}
	return true
}

func (h *Handle) read(r *reading, entries []Entry, when When) error {
	h.Touched += int64(len(entries))
	r.copies, r.missing, r.below = r.copies[:0], r.missing[:0], r.below[:0]
	if h.own != nil {
		h.own.locateAll(entries)
	}
	for i := range entries {
		e, known := &entries[i], false
		switch e.Value = nil; {
		case h.own == nil || e.record == nil:
		case when == Before && h.own.iterated:
			e.Value, known = h.own.partitionOf(e.position).round.before(e)
		case when == Now || e.record.version() < h.clock.Step:
			e.Value, known = e.record.value(), true
		default:
			e.Value, known = h.own.partitionOf(e.position).undo.beforeStep(e.record)
		}
		switch {
		case known:
			if h.Warms && e.record.heat < MaxHeat {
				e.record.heat = max(e.record.heat, 1) + 1
			}
		case h.base != nil:
			r.below = append(r.below, e)
		case h.own.shards[e.position.shard()].evicted:
			r.missing = append(r.missing, miss{Entry: e, version: math.MaxUint64})
		}
	}
	for rest := r.below; len(rest) > 0; {
		part, count := h.base.partitionOf(rest[0].position), 1
		for count < len(rest) && h.base.partitionOf(rest[count].position) == part {
			count++
		}
		if err := h.readBase(r, part, rest[:count], when); err != nil {
			return err
		}
		rest = rest[count:]
	}
	if len(r.missing) == 0 {
		return nil
	}
	return h.readMissing(r)
}

// readBase reads entries of one partition.
func (h *Handle) readBase(r *reading, part *partition, entries []*Entry, when When) error {
	part.mutex.Lock()
	defer part.mutex.Unlock()
	if err := h.checkPin(); err != nil {
		return err
	}
	if len(entries) > 1 {
		h.base.prefetchAll(entries)
	}
	for _, e := range entries {
		pin, table := h.pin, &h.base.shards[e.position.shard()]
		if h.Transition != nil {
			pin = h.Transition.pin(e.Hash, when)
		}
		lacking, written := part.undo.lacks(pin.Version), uint64(0)
		if _, found := table.find(h.base.slabOf(e.position), e.position, e.Bytes); found != nil && !lacking {
			written, e.Value = part.undo.asOf(found, pin.Version)
			e.Value = r.keep(e.Value)
		}
		if written == 0 && (table.evicted || lacking) {
			r.missing = append(r.missing, miss{Entry: e, version: pin.Version})
		}
	}
	return nil
}

// prefetchAll is locateAll for a reader, which keeps no record.
func (a *Arrangement) prefetchAll(entries []*Entry) {
	var positions [FetchSize]position
	for chunk := range slices.Chunk(entries, FetchSize) {
		for i, e := range chunk {
			positions[i] = e.position
		}
		a.prefetchAt(positions[:len(chunk)])
	}
}

// prefetchAt asks for the whole records at up to FetchSize positions.
func (a *Arrangement) prefetchAt(positions []position) {
	var records [FetchSize]*record
	for _, p := range positions {
		a.prefetchSlot(p)
	}
	for i, p := range positions {
		records[i] = a.likelyRecord(p)
	}
	for _, r := range records[:len(positions)] {
		if r != nil {
			r.prefetchValue()
		}
	}
}

func (h *Handle) readMissing(r *reading) error {
	if err := h.bottom().readRuns(r); err != nil {
		return err
	}
	if h.warming() {
		if h.warmedIn != h.clock.Step {
			h.warmedIn, h.warmedBytes = h.clock.Step, 0
		}
		h.warmedBytes += h.own.warm(r.missing)
	}
	return h.checkPin()
}

// warming stops within a step that reads more than memory should take in at once.
func (h *Handle) warming() bool {
	return h.Warms && (h.warmedIn != h.clock.Step || h.warmedBytes <= h.own.disk.WarmLimit)
}

func (h *Handle) checkPin() error {
	if t := h.Transition; h.pin != nil && h.pin.Expired.Load() || t != nil && (t.From.Expired.Load() || t.To.Expired.Load()) {
		return errExpired
	}
	return nil
}

// Put sets the value of an entry that h has fetched, or deletes it if value is empty.
func (h *Handle) Put(e *Entry, value []byte) {
	h.Touched++
	part := h.own.partitionOf(e.position)
	part.lockForStep()
	defer part.mutex.Unlock()
	h.own.put(part, e, value, h.clock, h.warming())
}

// PutAll is Put for entries of one worker, each with the Value it is to have,
// under one hold of the lock. It passes over those that are Unchanged.
func (h *Handle) PutAll(entries []Entry) {
	if len(entries) == 0 {
		return
	}
	part, warmed := h.own.partitionOf(entries[0].position), h.warming()
	part.lockForStep()
	defer part.mutex.Unlock()
	for i := range entries {
		if e := &entries[i]; !e.Unchanged {
			h.Touched++
			h.own.put(part, e, e.Value, h.clock, warmed)
		}
	}
}
