package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

// Labels. An integer has label 0, and its bits the labels from 1 on. Each value is counted in exactly one term.
const (
	// A finite float is its mantissa, shifted by the low floatShiftBits of its
	// exponent, under the rest of its exponent.
	floatShiftBits = 3
	// A finite numeric is its coefficient in limbs of limbBits, under its scale
	// followed by the limb's number in limbNumberBits.
	limbBits       = 62
	limbNumberBits = 16

	labelNaN           = 1 << 31
	labelPlusInfinity  = labelNaN + 1
	labelMinusInfinity = labelNaN + 2
	labelMinusZero     = labelNaN + 3
)

// The labels of an interval's fields.
const (
	labelMicros = iota
	labelDays
	labelMonths
)

var specialLabels = [...]uint32{types.NaN: labelNaN, types.PlusInfinity: labelPlusInfinity, types.MinusInfinity: labelMinusInfinity}

// Input is a column that aggregates read. Its values are always counted.
type Input struct {
	Column int
	Summed bool
	// Bitwise counts how often each bit is set. It excludes Summed.
	Bitwise bool
}

// AddInput makes inputs serve an aggregate, and returns the number of the one
// that it reads, or -1 for CountRows.
func AddInput(inputs *[]Input, a plan.Aggregate) int {
	if a.Func == plan.CountRows {
		return -1
	}
	bitwise := a.Func == plan.BitAnd || a.Func == plan.BitOr || a.Func == plan.BitXor
	input := slices.IndexFunc(*inputs, func(i Input) bool { return i.Column == a.Column && i.Bitwise == bitwise })
	if input < 0 {
		input, *inputs = len(*inputs), append(*inputs, Input{Column: a.Column, Bitwise: bitwise})
	}
	if a.Func == plan.Sum || a.Func == plan.Avg || a.Func == plan.ExactSum {
		(*inputs)[input].Summed = true
	}
	return input
}

// Partial is the change to the state of each group that one worker has seen in
// one step. Groups are numbered densely.
type Partial struct {
	inputs []Input
	rows   []int64
	terms  []termLists
}

// termLists has a list of terms for each group. Most lists have one.
type termLists struct {
	input  uint64
	first  []linkedTerm
	others []linkedTerm
}

type linkedTerm struct {
	term
	// next is an index in others, plus one.
	next int
}

// NewPartial returns an empty partial over the given inputs.
func NewPartial(inputs []Input) *Partial {
	p := &Partial{inputs: inputs, terms: make([]termLists, len(inputs))}
	for i := range p.terms {
		p.terms[i].input = uint64(i) << 32
	}
	return p
}

// Reset forgets every group.
func (p *Partial) Reset() {
	p.rows = p.rows[:0]
	for i := range p.terms {
		p.terms[i].first, p.terms[i].others = p.terms[i].first[:0], p.terms[i].others[:0]
	}
}

// Grow makes room for so many groups.
func (p *Partial) Grow(groups int) {
	p.rows = extend(p.rows, groups)
	for i := range p.terms {
		p.terms[i].first = extend(p.terms[i].first, groups)
	}
}

// extend lengthens a slice with zeros.
func extend[T any](s []T, length int) []T {
	extended := slices.Grow(s, length-len(s))[:length]
	clear(extended[len(s):])
	return extended
}

// Add adds each row of b to its group.
func (p *Partial) Add(b *batch.Batch, groups []int32) {
	rows := p.rows
	for row, diff := range b.Diffs[:len(groups)] {
		rows[groups[row]] += diff
	}
	for i, input := range p.inputs {
		lists, v := &p.terms[i], &b.Columns[input.Column]
		if input.Summed && v.Type.Kind.IsInteger() && !v.MayHaveNulls() {
			first, words, diffs := lists.first, v.Words[:len(groups)], b.Diffs[:len(groups)]
			for row, group := range groups {
				t := &first[group]
				t.id = lists.input
				t.add(words[row], diffs[row])
			}
			continue
		}
		if !input.Summed && !input.Bitwise && !v.MayHaveNulls() {
			first, diffs := lists.first, b.Diffs[:len(groups)]
			for row, group := range groups {
				t := &first[group]
				t.id, t.count = lists.input, t.count+diffs[row]
			}
			continue
		}
		if input.Summed && v.Type.Kind == types.Numeric {
			lists.addDecimals(groups, v, b.Diffs)
			continue
		}
		for row, group := range groups {
			if v.IsNull(row) {
				continue
			}
			if input.Summed {
				lists.addValue(group, v, row, b.Diffs[row])
				continue
			}
			lists.find(group, 0).count += b.Diffs[row]
			for set := uint64(v.Words[row]); input.Bitwise && set != 0; set &= set - 1 {
				lists.addUncounted(group, uint32(1+bits.TrailingZeros64(set)), 1, b.Diffs[row])
			}
		}
	}
}

// Count returns the change in how many of a group's values of an input are not NULL.
func (p *Partial) Count(input, group int) int64 {
	lists := &p.terms[input]
	total := int64(0)
	for t := &lists.first[group]; t != nil; t = lists.after(t) {
		total += t.count
	}
	return total
}

func (l *termLists) after(t *linkedTerm) *linkedTerm {
	if t.next == 0 {
		return nil
	}
	return &l.others[t.next-1]
}

func (l *termLists) find(group int32, label uint32) *term {
	id, first := l.input|uint64(label), &l.first[group]
	if first.id == id || first.next == 0 && first.isZero() {
		first.id = id
		return &first.term
	}
	for t := l.after(first); t != nil; t = l.after(t) {
		if t.id == id {
			return &t.term
		}
	}
	l.others = append(l.others, linkedTerm{term: term{id: id}, next: first.next})
	first.next = len(l.others)
	return &l.others[first.next-1].term
}

func (l *termLists) addValue(group int32, v *types.Vector, row int, diff int64) {
	switch kind := v.Type.Kind; {
	case kind.IsFloat():
		label, mantissa := splitFloat(uint64(v.Words[row]))
		l.find(group, label).add(mantissa, diff)
	case kind == types.Numeric:
		l.addDecimal(group, types.DecodeDecimal(v.Bytes(row)), diff)
	case kind == types.Interval:
		span := types.DecodeSpan(v.Bytes(row))
		l.find(group, labelMicros).add(span.Micros, diff)
		l.addUncounted(group, labelDays, int64(span.Days), diff)
		l.addUncounted(group, labelMonths, int64(span.Months), diff)
	default:
		l.find(group, 0).add(v.Words[row], diff)
	}
}

func (l *termLists) addUncounted(group int32, label uint32, value, diff int64) {
	t := l.find(group, label)
	t.add(value, diff)
	t.count -= diff
}

// splitFloat returns a float as mantissa × 2^(label<<floatShiftBits - floatBias).
func splitFloat(float uint64) (label uint32, mantissa int64) {
	const fractionBits, maxExponent = 52, 0x7ff
	exponent, negative := uint32(float>>fractionBits&maxExponent), float>>63 != 0
	mantissa = int64(float & (1<<fractionBits - 1))
	switch {
	case exponent == maxExponent && mantissa != 0:
		return labelNaN, 0
	case exponent == maxExponent && negative:
		return labelMinusInfinity, 0
	case exponent == maxExponent:
		return labelPlusInfinity, 0
	case float == math.Float64bits(math.Copysign(0, -1)):
		return labelMinusZero, 0
	case exponent == 0:
		exponent = 1
	default:
		mantissa |= 1 << fractionBits
	}
	if negative {
		mantissa = -mantissa
	}
	return exponent >> floatShiftBits, mantissa << (exponent & (1<<floatShiftBits - 1))
}

const floatBias = 1075

func (l *termLists) addDecimals(groups []int32, v *types.Vector, diffs []int64) {
	for row, group := range groups {
		if v.IsNull(row) {
			continue
		}
		coefficient, scale, small := v.SmallDecimal(row)
		if t := &l.first[group]; small && t.id == l.input|uint64(scale)<<limbNumberBits {
			t.add(coefficient, diffs[row])
		} else {
			l.addDecimal(group, types.DecodeDecimal(v.Bytes(row)), diffs[row])
		}
	}
}

func (l *termLists) addDecimal(group int32, d types.Decimal, diff int64) {
	label := uint32(d.Scale) << limbNumberBits
	switch {
	case d.Form != types.Finite:
		l.find(group, specialLabels[d.Form]).count += diff
	case d.Big == nil:
		l.find(group, label).add(d.Small, diff)
	default:
		l.find(group, label).count += diff
		rest, limb, mask := new(big.Int).Abs(d.Big), new(big.Int), big.NewInt(1<<limbBits-1)
		for ; rest.Sign() != 0; label++ {
			l.addUncounted(group, label, limb.And(rest, mask).Int64()*int64(d.Big.Sign()), diff)
			rest.Rsh(rest, limbBits)
		}
	}
}

// Merge adds to a group what another partial's Append gave.
func (p *Partial) Merge(group int32, encoded []byte) {
	p.rows[group] += int64(binary.LittleEndian.Uint64(encoded))
	for t := encoded[8:]; len(t) >= 8*termWords; t = t[8*termWords:] {
		id := binary.LittleEndian.Uint64(t)
		p.terms[id>>32].find(group, uint32(id)).addTerm(int64(binary.LittleEndian.Uint64(t[8:])), binary.LittleEndian.Uint64(t[16:]), binary.LittleEndian.Uint64(t[24:]))
	}
}

// Append appends the change to a group, for another worker.
func (p *Partial) Append(dst []byte, group int) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(p.rows[group]))
	for i := range p.terms {
		lists := &p.terms[i]
		for t := &lists.first[group]; t != nil; t = lists.after(t) {
			if !t.isZero() {
				dst = t.appendTo(dst)
			}
		}
	}
	return dst
}
