package aggregate

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"unsafe"
)

// term counts and sums the integers that share a label. What a label means
// depends on the kind of its input: see partial.go.
type term struct {
	// id is the number of the input, then the label.
	id    uint64
	count int64
	// low and high are a 128-bit sum, which int64 values cannot overflow
	// before their count does.
	low, high uint64
}

const termWords = 4

func (t *term) label() uint32 { return uint32(t.id) }

func (t *term) isZero() bool { return t.count == 0 && t.low == 0 && t.high == 0 }

func (t *term) appendTo(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, t.id), uint64(t.count))
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, t.low), t.high)
}

// add adds value to the term diff times.
func (t *term) add(value, diff int64) {
	high, low := bits.Mul64(uint64(value), uint64(diff))
	high -= uint64(value>>63&diff + diff>>63&value)
	t.addTerm(diff, low, high)
}

func (t *term) addTerm(count int64, low, high uint64) {
	var carry uint64
	t.low, carry = bits.Add64(t.low, low, 0)
	t.high += high + carry
	t.count += count
}

// small returns the sum if an int64 holds it.
func (t *term) small() (int64, bool) { return int64(t.low), int64(t.high) == int64(t.low)>>63 }

// bigSum sets z to the sum, using spare.
func (t *term) bigSum(z, spare *big.Int) *big.Int {
	return z.Add(z.Lsh(z.SetInt64(int64(t.high)), 64), spare.SetUint64(t.low))
}

// State is the aggregate state of one group: its number of rows, and then the
// words of its terms, which ascend by id. Stored, it is the memory of
// those words, or nothing if it has no rows.
type State []uint64

// Rows returns how many rows the group has.
func (s State) Rows() int64 { return int64(s[0]) }

func (s State) terms() []term {
	if len(s) <= termWords {
		return nil
	}
	return unsafe.Slice((*term)(unsafe.Pointer(&s[1])), len(s)/termWords)
}

func (s State) bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 8*len(s)) }

// Stored returns s as it is stored, without copying.
func (s State) Stored() []byte {
	if s[0] == 0 {
		return nil
	}
	return s.bytes()
}

// Arena holds states until it is reset.
type Arena struct{ words []uint64 }

// Reset ends the life of a's states.
func (a *Arena) Reset() { a.words = a.words[:0] }

func (a *Arena) allocate(words int) State {
	if cap(a.words)-len(a.words) < words {
		a.words = make([]uint64, 0, 2*(cap(a.words)+words))
	}
	start := len(a.words)
	a.words = a.words[:start+words]
	return a.words[start : start+words : start+words]
}

// Load returns a copy of a stored state.
func (a *Arena) Load(stored []byte) State {
	s := a.allocate(max(len(stored)/8, 1))
	s[0] = 0
	copy(s.bytes(), stored)
	return s
}

// Advance returns a copy of a stored state, that state plus the change to one of
// a partial's groups, and whether the two differ.
func (a *Arena) Advance(stored []byte, p *Partial, group int) (before, now State, changed bool) {
	words := max(len(stored)/8, 1)
	both := a.allocate(2 * words)
	before, now = both[:words:words], both[words:]
	before[0], now[0] = 0, 0
	for i := 0; len(stored) >= 8; i, stored = i+1, stored[8:] {
		word := binary.NativeEndian.Uint64(stored)
		before[i], now[i] = word, word
	}
	now[0] += uint64(p.rows[group])
	changed = now[0] != before[0]
	for i := range p.terms {
		lists := &p.terms[i]
		for t := &lists.first[group]; t != nil; t = lists.after(t) {
			if t.isZero() {
				continue
			}
			changed = true
			// Where each input has one term, this is its place.
			if at := 1 + i*termWords; at < len(now) && now[at] == t.id {
				if kept := (*term)(unsafe.Pointer(&now[at])); kept.count+t.count != 0 {
					kept.addTerm(t.count, t.low, t.high)
					continue
				}
			}
			now = a.addTerm(now, &t.term)
		}
	}
	return before, now, changed
}

func (a *Arena) addTerm(s State, added *term) State {
	terms, at := s.terms(), 0
	for at < len(terms) && terms[at].id < added.id {
		at++
	}
	if at == len(terms) || terms[at].id != added.id {
		grown := a.allocate(len(s) + termWords)
		copy(grown, s[:1+at*termWords])
		copy(grown.terms()[at+1:], terms[at:])
		grown.terms()[at] = *added
		return grown
	}
	t := &terms[at]
	if t.addTerm(added.count, added.low, added.high); t.isZero() {
		copy(terms[at:], terms[at+1:])
		return s[:len(s)-termWords]
	}
	return s
}

// termsOf returns the terms of one input.
func (s State) termsOf(input int) []term {
	terms := s.terms()
	for len(terms) > 0 && terms[0].id>>32 < uint64(input) {
		terms = terms[1:]
	}
	end := 0
	for end < len(terms) && terms[end].id>>32 == uint64(input) {
		end++
	}
	return terms[:end]
}

// Count returns how many values of an input are not NULL.
func (s State) Count(input int) int64 { return countOf(s.termsOf(input)) }

func countOf(terms []term) int64 {
	var total int64
	for i := range terms {
		total += terms[i].count
	}
	return total
}
