package arrangement

import (
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/internal/prefetch"
)

// miss is an entry that only the runs can answer for, as of a version.
type miss struct {
	*Entry
	version, filterHash uint64
	// unasked is how many runs, the oldest, have not been ruled out. It is zero once the entry is known.
	unasked int
	section int
	// candidate is a run whose block from start to end may have it, and found the run that did.
	candidate, found *run
	start, end       int64
}

// slowRead is the time for each key past which reads are taken to go to the device, and not to the system's cache.
const slowRead = 8 * time.Microsecond

// readRuns needs no lock on memory: a key that was not there has, for as long as
// the pin holds, its value in the runs that the pin sees.
//
// It works in stages over all the keys, so that their cache misses overlap, and
// while reads are slow, the device's work too.
func (a *Arrangement) readRuns(r *reading) error {
	a.runsMutex.RLock()
	defer a.runsMutex.RUnlock()
	for i := range r.missing {
		m := &r.missing[i]
		m.filterHash, m.unasked = filterHash(m.Bytes), len(a.visibleRuns(m.version))
	}
	const fewestToOverlap = 8
	slow := false
	if len(r.missing) >= fewestToOverlap {
		slow = a.readsSlowly.Load() > 0
		defer a.noteReadTime(time.Now(), len(r.missing))
	}
	for more := true; more; {
		for number, run := range slices.Backward(a.runs) {
			if err := a.findCandidates(r, run, number, slow); err != nil {
				return err
			}
		}
		more = false
		for i := range r.missing {
			if m := &r.missing[i]; m.candidate != nil {
				if err := m.readCandidate(r); err != nil {
					return err
				}
				more = more || m.unasked > 0
			}
		}
	}
	return nil
}

// noteReadTime has the next reads overlap, after a slow one. That costs a call for each, so it stops once they are fast.
func (a *Arrangement) noteReadTime(began time.Time, keys int) {
	const batches = 4
	if time.Since(began) > time.Duration(keys)*slowRead {
		a.readsSlowly.Store(batches)
	} else if left := a.readsSlowly.Load(); left > 0 {
		a.readsSlowly.Store(left - 1)
	}
}

// findCandidates asks a run's filter and index about the misses that have come to it.
func (a *Arrangement) findCandidates(r *reading, run *run, number int, slow bool) error {
	r.asking = r.asking[:0]
	for i := range r.missing {
		if m := &r.missing[i]; m.candidate == nil && m.unasked == number+1 {
			m.unasked, r.asking = number, append(r.asking, m)
		}
	}
	if len(r.asking) == 0 {
		return nil
	}
	d, err := run.load(a.disk)
	if err != nil {
		return err
	}
	r.asking = slices.DeleteFunc(r.asking, func(m *miss) bool { return m.position < d.firsts[0] || m.position > d.last })
	for _, m := range r.asking {
		m.section = d.sectionOf(m.position)
	}
	// Reading a filter each time would cost as much as it saves.
	filtered := d.filters.admitted.Load()
	for _, m := range r.asking {
		if filter := d.filters.records[m.section].Load(); filter != nil {
			word, _ := filterBits(m.filterHash, len(*filter)/8)
			prefetch.Lines(unsafe.Pointer(&(*filter)[8*word]), 8)
		} else if s := &d.sections[m.section]; slow && (filtered || d.indexes.records[m.section].Load() == nil) {
			run.file.Prefetch(s.start+int64(s.index), int64(s.limit-s.index))
		}
	}
	for _, m := range r.asking {
		if err := run.locate(d, m, filtered, &r.block); err != nil {
			return err
		}
		if m.candidate != nil && slow {
			run.file.Prefetch(m.start, m.end-m.start)
		}
	}
	return nil
}

// locate makes r the candidate of a miss, unless its filter rules that out.
func (r *run) locate(d *directory, m *miss, filtered bool, buffer *[]byte) error {
	s := &d.sections[m.section]
	if filtered {
		filter, err := r.cached(&d.filters, m.section, filterRecord, s.start+int64(s.filter), s.start+int64(s.limit), buffer)
		if err != nil {
			return err
		}
		if word, bits := filterBits(m.filterHash, len(filter)/8); binary.LittleEndian.Uint64(filter[8*word:])&bits != bits {
			return nil
		}
	}
	index, err := r.cached(&d.indexes, m.section, indexRecord, s.start+int64(s.index), s.start+int64(s.filter), buffer)
	var start, end uint32
	for ; len(index) > 0 && position(binary.LittleEndian.Uint32(index)) <= m.position; index = index[indexEntrySize:] {
		start, end = end, binary.LittleEndian.Uint32(index[4:])
	}
	m.candidate, m.start, m.end = r, s.start+int64(start), s.start+int64(end)
	return err
}

func (m *miss) readCandidate(r *reading) error {
	run := m.candidate
	m.candidate = nil
	block, err := run.read(blockRecord, m.start, m.end, &r.block)
	for e := (runEntry{}); len(block) > 0 && e.position <= m.position; {
		if block = e.read(block); e.position == m.position && string(e.key) == string(m.Bytes) {
			m.Value, m.found, m.unasked = r.keep(e.value), run, 0
			break
		}
	}
	return err
}
