package aggregate

import (
	"encoding/binary"
	"math/big"
	"math/bits"
	"slices"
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

const termSize = 32

func (t *term) label() uint32 { return uint32(t.id) }

func (t *term) isZero() bool { return t.count == 0 && t.low == 0 && t.high == 0 }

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

func (t *term) appendTo(dst []byte) []byte {
	dst = slices.Grow(dst, termSize)[:len(dst)+termSize]
	encoded := (*[termSize]byte)(dst[len(dst)-termSize:])
	binary.LittleEndian.PutUint64(encoded[:], t.id)
	binary.LittleEndian.PutUint64(encoded[8:], uint64(t.count))
	binary.LittleEndian.PutUint64(encoded[16:], t.low)
	binary.LittleEndian.PutUint64(encoded[24:], t.high)
	return dst
}

func decodeTerm(data []byte) term {
	encoded := (*[termSize]byte)(data)
	return term{
		id: binary.LittleEndian.Uint64(encoded[:]), count: int64(binary.LittleEndian.Uint64(encoded[8:])),
		low: binary.LittleEndian.Uint64(encoded[16:]), high: binary.LittleEndian.Uint64(encoded[24:]),
	}
}

// State is the aggregate state of one group. Encoded, it is an int64 of rows,
// then its terms; the state of no rows is empty.
type State struct {
	Rows int64
	// terms ascend by id.
	terms   []term
	scratch [3]big.Int
}

// Load makes s an encoded state.
func (s *State) Load(encoded []byte) {
	if s.Rows, s.terms = 0, s.terms[:0]; len(encoded) == 0 {
		return
	}
	s.Rows = int64(binary.LittleEndian.Uint64(encoded))
	for encoded = encoded[8:]; len(encoded) >= termSize; encoded = encoded[termSize:] {
		s.terms = append(s.terms, decodeTerm(encoded))
	}
}

// Add adds the change to one of a partial's groups.
func (s *State) Add(p *Partial, group int) {
	s.Rows += p.rows[group]
	for i := range p.terms {
		lists := &p.terms[i]
		for t := &lists.first[group]; t != nil; t = lists.after(t) {
			if !t.isZero() {
				s.addTerm(&t.term)
			}
		}
	}
}

func (s *State) addTerm(added *term) {
	at := 0
	for at < len(s.terms) && s.terms[at].id < added.id {
		at++
	}
	if at == len(s.terms) || s.terms[at].id != added.id {
		s.terms = slices.Insert(s.terms, at, *added)
		return
	}
	t := &s.terms[at]
	if t.addTerm(added.count, added.low, added.high); t.isZero() {
		s.terms = slices.Delete(s.terms, at, at+1)
	}
}

// Append appends s in encoded form.
func (s *State) Append(dst []byte) []byte {
	if s.Rows == 0 {
		return dst
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(s.Rows))
	for i := range s.terms {
		dst = s.terms[i].appendTo(dst)
	}
	return dst
}

// termsOf returns the terms of one input.
func (s *State) termsOf(input int) []term {
	first := 0
	for first < len(s.terms) && s.terms[first].id>>32 < uint64(input) {
		first++
	}
	end := first
	for end < len(s.terms) && s.terms[end].id>>32 == uint64(input) {
		end++
	}
	return s.terms[first:end]
}

// Count returns how many values of an input are not NULL.
func (s *State) Count(input int) int64 { return countOf(s.termsOf(input)) }

func countOf(terms []term) int64 {
	var total int64
	for i := range terms {
		total += terms[i].count
	}
	return total
}
