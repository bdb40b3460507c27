package aggregate

import (
	"math"
	"math/big"
	"slices"
	"unsafe"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	errBigintRange   = sqlerr.New(sqlerr.NumericValueOutOfRange, "bigint out of range")
	errFloatRange    = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errIntervalRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// Summer computes aggregates from states. It has scratch space for one goroutine.
type Summer struct{ scratch [3]big.Int }

// AppendAll appends an aggregate other than Min and Max for each of states to
// out, which has the type of its result. One that overflows is unspecified, and
// is reported to fail.
func (s *Summer) AppendAll(out *types.Vector, function plan.AggregateFunc, states []State, input int, fail func(state int, err error)) {
	if function == plan.Sum || function == plan.Avg {
		s.appendSums(out, states, input, function == plan.Avg, fail)
		return
	}
	for _, state := range states {
		switch {
		case function == plan.CountRows:
			out.AppendWord(state.Rows())
		case function == plan.Count:
			out.AppendWord(state.Count(input))
		case state.Count(input) == 0:
			out.AppendNull()
		case function == plan.ExactSum:
			out.AppendTail(types.AppendDecimal(out.Data, s.exactSum(state.termsOf(input))))
		default:
			out.AppendWord(combineBits(state.termsOf(input), function))
		}
	}
}

func combineBits(terms []term, function plan.AggregateFunc) (word int64) {
	count := uint64(countOf(terms))
	for _, t := range terms[1:] {
		if function == plan.BitOr || function == plan.BitAnd && t.low == count || function == plan.BitXor && t.low%2 == 1 {
			word |= 1 << (t.label() - 1)
		}
	}
	return word
}

// exactSum returns the sum of floats as a decimal, which loses nothing.
func (s *Summer) exactSum(terms []term) types.Decimal {
	terms, form := splitSpecial(terms)
	if form != types.Finite || len(terms) == 0 {
		return types.Decimal{Form: form}
	}
	total, exponent := s.addFloats(terms)
	zeros := total.TrailingZeroBits()
	if exponent += int(zeros); total.Sign() == 0 {
		return types.Decimal{}
	}
	if total.Rsh(total, zeros); exponent >= 0 {
		return types.Decimal{Big: total.Lsh(total, uint(exponent))}
	}
	fives := new(big.Int).Exp(big.NewInt(5), big.NewInt(int64(-exponent)), nil)
	return types.Decimal{Big: total.Mul(total, fives), Scale: int32(-exponent)}
}

// addFloats returns the sum of finite terms as total × 2^exponent. Total is scratch.
func (s *Summer) addFloats(terms []term) (total *big.Int, exponent int) {
	total, part, spare := s.scratch[0].SetInt64(0), &s.scratch[1], &s.scratch[2]
	lowest := terms[0].label()
	for i := range terms {
		total.Add(total, part.Lsh(terms[i].bigSum(part, spare), uint(terms[i].label()-lowest)<<floatShiftBits))
	}
	return total, int(lowest<<floatShiftBits) - floatBias
}

func (s *Summer) appendSums(out *types.Vector, states []State, input int, mean bool, fail func(state int, err error)) {
	if out.Type.Kind == types.Int8 {
		appendBigints(out, states, input, fail)
		return
	}
	for i, state := range states {
		if err := s.append(out, state.termsOf(input), mean); err != nil {
			out.AppendNull()
			fail(i, err)
		}
	}
}

func appendBigints(out *types.Vector, states []State, input int, fail func(state int, err error)) {
	first, id := len(out.Words), uint64(input)<<32
	out.Words = slices.Grow(out.Words, len(states))[:first+len(states)]
	sums := out.Words[first:]
	for i, state := range states {
		at := 1
		for at < len(state) && state[at] != id {
			at += termWords
		}
		if at >= len(state) {
			out.SetNull(first + i)
			continue
		}
		var fits bool
		if sums[i], fits = (*term)(unsafe.Pointer(&state[at])).small(); !fits {
			fail(i, errBigintRange)
		}
	}
}

func (s *Summer) append(out *types.Vector, terms []term, mean bool) error {
	count := countOf(terms)
	if count == 0 {
		out.AppendNull()
		return nil
	}
	divisor := int64(0)
	if mean {
		divisor = count
	}
	switch out.Type.Kind {
	case types.Numeric:
		return s.appendDecimal(out, terms, divisor)
	case types.Interval:
		return appendSpan(out, terms, divisor)
	}
	return s.appendFloat(out, terms, divisor)
}

// splitSpecial returns the terms of finite values, and the form of the sum of all.
func splitSpecial(terms []term) ([]term, types.Form) {
	form := types.Finite
	for len(terms) > 0 && terms[len(terms)-1].label() >= labelNaN {
		switch label := terms[len(terms)-1].label(); {
		case label == labelMinusInfinity:
			form = types.MinusInfinity
		case label == labelPlusInfinity && form == types.Finite:
			form = types.PlusInfinity
		case label != labelMinusZero:
			form = types.NaN
		}
		terms = terms[:len(terms)-1]
	}
	return terms, form
}

// appendDecimal gives the sum the largest scale among the values present. An
// integer's term reads as a numeric of scale zero.
func (s *Summer) appendDecimal(out *types.Vector, terms []term, divisor int64) error {
	terms, form := splitSpecial(terms)
	sum := types.Decimal{Form: form}
	for i := 0; i < len(terms) && form == types.Finite; i++ {
		t := &terms[i]
		part, limb := types.Decimal{Scale: int32(t.label() >> limbNumberBits)}, uint(t.label()%(1<<limbNumberBits))
		var fits bool
		if part.Small, fits = t.small(); !fits || limb > 0 {
			part.Big = t.bigSum(new(big.Int), &s.scratch[0])
			part = types.DecodeDecimal(types.AppendDecimal(nil, types.Decimal{Big: part.Big.Lsh(part.Big, limb*limbBits), Scale: part.Scale}))
		}
		sum = sum.Add(part)
	}
	err := sum.Validate()
	if err == nil && divisor != 0 {
		sum, err = sum.Div(types.Decimal{Small: divisor})
	}
	if err == nil {
		out.AppendTail(types.AppendDecimal(out.Data, sum))
	}
	return err
}

func appendSpan(out *types.Vector, terms []term, divisor int64) error {
	var fields [labelMonths + 1]int64
	for i := range terms {
		sum, fits := terms[i].small()
		if !fits || terms[i].label() != labelMicros && sum != int64(int32(sum)) {
			return errIntervalRange
		}
		fields[terms[i].label()] = sum
	}
	span := types.Span{Micros: fields[labelMicros], Days: int32(fields[labelDays]), Months: int32(fields[labelMonths])}
	if divisor != 0 {
		var err error
		if span, err = span.Div(float64(divisor)); err != nil {
			return err
		}
	}
	out.AppendTail(types.AppendSpan(out.Data, span))
	return nil
}

func (s *Summer) appendFloat(out *types.Vector, terms []term, divisor int64) error {
	terms, form := splitSpecial(terms)
	var sum float64
	switch {
	case form == types.NaN:
		sum = math.NaN()
	case form == types.PlusInfinity:
		sum = math.Inf(1)
	case form == types.MinusInfinity:
		sum = math.Inf(-1)
	case len(terms) == 0 && divisor == 0:
		// Every value is minus zero.
		sum = math.Copysign(0, -1)
	case len(terms) > 0:
		if sum = s.roundSum(terms, out.Type.Kind); math.IsInf(sum, 0) {
			return errFloatRange
		}
		if divisor != 0 {
			sum /= float64(divisor)
		}
	}
	out.AppendFloat(sum)
	return nil
}

// roundSum adds the terms exactly and rounds once, to the nearest value of kind.
func (s *Summer) roundSum(terms []term, kind types.Kind) float64 {
	total, exponent := s.addFloats(terms)
	sign := float64(total.Sign())
	// Keep 63 bits, the last of which says whether any after it is set.
	dropped := uint(max(total.Abs(total).BitLen()-63, 0))
	inexact := total.TrailingZeroBits() < dropped
	top := total.Rsh(total, dropped).Int64()
	if inexact {
		top |= 1
	}
	exponent += int(dropped)
	if kind == types.Float4 {
		return float64(float32(sign * math.Ldexp(float64(float32(top)), exponent)))
	}
	return sign * math.Ldexp(float64(top), exponent)
}
