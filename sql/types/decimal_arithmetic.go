package types

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Inexact results have at least MinSignificantDigits, and at most
// MaxResultScale digits after the point.
const (
	MinSignificantDigits = 16
	MaxResultScale       = 1000
)

// ErrDivisionByZero is the error for a divisor of zero, of any type.
var ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

func infinityWithSign(negative bool) Decimal {
	if negative {
		return Decimal{Form: MinusInfinity}
	}
	return Decimal{Form: PlusInfinity}
}

// Sign returns -1, 0 or 1. NaN, the greatest value, gives 1.
func (d Decimal) Sign() int {
	switch {
	case d.Form == MinusInfinity:
		return -1
	case d.Form != Finite:
		return 1
	case d.Big != nil:
		return d.Big.Sign()
	}
	return cmp.Compare(d.Small, 0)
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.Form == NaN:
		return d
	case d.Form != Finite:
		return infinityWithSign(d.Form == PlusInfinity)
	case d.Big == nil && d.Small != math.MinInt64:
		return Decimal{Small: -d.Small, Scale: d.Scale}
	}
	return NewDecimal(new(big.Int).Neg(d.Coefficient()), d.Scale)
}

// Abs returns |d|.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

func align(a, b Decimal) (Decimal, Decimal) {
	switch {
	case a.Scale < b.Scale:
		return a.widen(b.Scale), b
	case a.Scale > b.Scale:
		return a, b.widen(a.Scale)
	}
	return a, b
}

// Cmp returns -1, 0 or 1 as d is less than, equal to or greater than other.
// NaN equals itself and is greater than all else.
func (d Decimal) Cmp(other Decimal) int {
	if d.Form != Finite || other.Form != Finite {
		rank := [...]int{MinusInfinity: -1, Finite: 0, PlusInfinity: 1, NaN: 2}
		return cmp.Compare(rank[d.Form], rank[other.Form])
	}
	if d, other = align(d, other); d.Big == nil && other.Big == nil {
		return cmp.Compare(d.Small, other.Small)
	}
	return d.Coefficient().Cmp(other.Coefficient())
}

// Add returns d + other, with the greater of their scales.
func (d Decimal) Add(other Decimal) Decimal {
	switch {
	case d.Form == Finite && other.Form == Finite:
	case d.Form == Finite:
		return other
	case other.Form == Finite, other.Form == d.Form:
		return d
	default:
		return Decimal{Form: NaN}
	}
	if d, other = align(d, other); d.Big == nil && other.Big == nil {
		if sum, fits := AddInt64(d.Small, other.Small); fits {
			return Decimal{Small: sum, Scale: d.Scale}
		}
	}
	return NewDecimal(new(big.Int).Add(d.Coefficient(), other.Coefficient()), d.Scale)
}

// Sub returns d - other, with the greater of their scales.
func (d Decimal) Sub(other Decimal) Decimal { return d.Add(other.Neg()) }

// Mul returns d * other, with the sum of their scales up to MaxScale.
func (d Decimal) Mul(other Decimal) Decimal {
	if d.Form != Finite || other.Form != Finite {
		sign := d.Sign() * other.Sign()
		if d.Form == NaN || other.Form == NaN || sign == 0 {
			return Decimal{Form: NaN}
		}
		return infinityWithSign(sign < 0)
	}
	small, fits := MulInt64(d.Small, other.Small)
	product := Decimal{Small: small, Scale: d.Scale + other.Scale}
	if !fits || d.Big != nil || other.Big != nil {
		product = NewDecimal(new(big.Int).Mul(d.Coefficient(), other.Coefficient()), product.Scale)
	}
	if product.Scale > MaxScale {
		return product.Round(MaxScale)
	}
	return product
}

// Div returns d / other, rounded to the scale that PostgreSQL chooses.
func (d Decimal) Div(other Decimal) (Decimal, error) {
	if result, special, err := d.specialQuotient(other); special {
		return result, err
	}
	weight, group := d.LeadingGroup()
	otherWeight, otherGroup := other.LeadingGroup()
	if weight -= otherWeight; group <= otherGroup {
		weight--
	}
	scale := min(max(MinSignificantDigits-weight*groupDigits, d.Scale, other.Scale), MaxResultScale)
	return d.quotient(other, scale, true), nil
}

// Quo returns d / other without its fraction.
func (d Decimal) Quo(other Decimal) (Decimal, error) {
	if result, special, err := d.specialQuotient(other); special {
		return result, err
	}
	return d.quotient(other, 0, false), nil
}

// Mod returns the remainder of Quo, which has the sign of d.
func (d Decimal) Mod(other Decimal) (Decimal, error) {
	switch {
	case d.Form != NaN && other.Sign() == 0:
		return Decimal{}, ErrDivisionByZero
	case d.Form != Finite, other.Form == NaN:
		return Decimal{Form: NaN}, nil
	case other.Form != Finite:
		return d, nil
	}
	if d, other = align(d, other); d.Big == nil && other.Big == nil {
		return Decimal{Small: d.Small % other.Small, Scale: d.Scale}, nil
	}
	return NewDecimal(new(big.Int).Rem(d.Coefficient(), other.Coefficient()), d.Scale), nil
}

func (d Decimal) specialQuotient(other Decimal) (result Decimal, special bool, err error) {
	switch {
	case d.Form == NaN, other.Form == NaN, d.Form != Finite && other.Form != Finite:
		return Decimal{Form: NaN}, true, nil
	case other.Sign() == 0:
		return Decimal{}, true, ErrDivisionByZero
	case d.Form != Finite:
		return infinityWithSign(d.Sign() != other.Sign()), true, nil
	}
	return Decimal{}, other.Form != Finite, nil
}

func (d Decimal) quotient(other Decimal, scale int32, round bool) Decimal {
	shift := scale - d.Scale + other.Scale
	if d.Big == nil && other.Big == nil && shift >= 0 && shift <= smallDigits {
		divisor := magnitude(other.Small)
		high, low := bits.Mul64(magnitude(d.Small), uint64(powersOfTen[shift]))
		// The quotient is under 2^62 if the dividend's bits above those are under the divisor.
		if high < 1<<62 && high<<2|low>>62 < divisor {
			quotient, remainder := bits.Div64(high, low, divisor)
			if round && remainder >= divisor-remainder {
				quotient++
			}
			return Decimal{Small: int64(quotient) * int64(d.Sign()*other.Sign()), Scale: scale}
		}
	}
	dividend, divisor := d.widen(d.Scale+max(shift, 0)), other.widen(other.Scale+max(-shift, 0))
	return NewDecimal(divideBig(dividend.Coefficient(), divisor.Coefficient(), round), scale)
}

// LeadingGroup returns the first digit of a finite |d| in base 10,000 and its
// power of that base, from which PostgreSQL derives the scales of results.
func (d Decimal) LeadingGroup() (weight int32, group int64) {
	if d.Sign() == 0 {
		return 0, 0
	}
	power, _ := FloorDiv(int64(d.IntegerDigits()-1), groupDigits)
	group, _ = d.Abs().Shift(-int32(power) * groupDigits).Truncate(0).Int64()
	return int32(power), group
}
