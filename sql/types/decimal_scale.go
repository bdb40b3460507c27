package types

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The limits of a numeric, in digits before and after the point.
const (
	MaxIntegerDigits = 131072
	MaxScale         = 16383
)

// smallDigits is how many digits always fit an int64.
const smallDigits = 18

// ErrNumericOverflow is the error for a numeric beyond those limits.
var ErrNumericOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")

var powersOfTen = func() (powers [smallDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

var bigPowersOfTen = func() (powers [128]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

// PowerOfTen returns ten to the power n, which the caller must not change.
func PowerOfTen(n int32) *big.Int {
	if int(n) < len(bigPowersOfTen) {
		return bigPowersOfTen[n]
	}
	return new(big.Int).Exp(bigPowersOfTen[1], big.NewInt(int64(n)), nil)
}

// NewDecimal returns a finite decimal, which takes ownership of coefficient.
func NewDecimal(coefficient *big.Int, scale int32) Decimal {
	if coefficient.IsInt64() {
		return Decimal{Small: coefficient.Int64(), Scale: scale}
	}
	return Decimal{Big: coefficient, Scale: scale}
}

// Validate returns an error if d is beyond PostgreSQL's limits. Arithmetic does
// not check them, so that a running sum may pass through any value.
func (d Decimal) Validate() error {
	const surelySmallBits = 3 * MaxIntegerDigits
	if d.Scale > MaxScale || d.Big != nil && d.Big.BitLen() > surelySmallBits && d.IntegerDigits() > MaxIntegerDigits {
		return ErrNumericOverflow
	}
	return nil
}

// IntegerDigits returns the n for which 10^(n-1) <= |d| < 10^n. It is not
// positive for a fraction, and d must be finite and not zero.
func (d Decimal) IntegerDigits() int32 {
	if d.Big == nil {
		value := magnitude(d.Small)
		digits := int32(float64(bits.Len64(value)) * (math.Ln2 / math.Ln10))
		if digits <= smallDigits && value >= uint64(powersOfTen[digits]) {
			digits++
		}
		return digits - d.Scale
	}
	digits := int32(float64(d.Big.BitLen()) * (math.Ln2 / math.Ln10))
	if d.Big.CmpAbs(PowerOfTen(digits)) >= 0 {
		digits++
	}
	return digits - d.Scale
}

// Shift multiplies a finite d by ten to a power, by moving its point.
func (d Decimal) Shift(power int32) Decimal {
	if d.Scale -= power; d.Scale < 0 {
		return d.widen(0)
	}
	return d
}

// widen gives d a scale that is at least its own.
func (d Decimal) widen(scale int32) Decimal {
	extra := scale - d.Scale
	if extra == 0 {
		return d
	}
	if d.Big == nil && extra <= smallDigits {
		if small, fits := MulInt64(d.Small, powersOfTen[extra]); fits {
			return Decimal{Small: small, Scale: scale}
		}
	}
	return NewDecimal(new(big.Int).Mul(d.Coefficient(), PowerOfTen(extra)), scale)
}

// Round rounds half away from zero, or pads with zeros, to a number of digits
// after the point. A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int32) Decimal { return d.rescale(scale, true) }

// Truncate is Round toward zero.
func (d Decimal) Truncate(scale int32) Decimal { return d.rescale(scale, false) }

func (d Decimal) rescale(scale int32, round bool) Decimal {
	switch dropped := d.Scale - scale; {
	case d.Form != Finite:
		return d
	case dropped <= 0:
		return d.widen(scale)
	case d.Big == nil && dropped <= smallDigits:
		unit := powersOfTen[dropped]
		quotient := d.Small / unit
		if round {
			quotient += d.Small % unit * 2 / unit
		}
		d = Decimal{Small: quotient, Scale: scale}
	default:
		d = NewDecimal(divideBig(d.Coefficient(), PowerOfTen(dropped), round), scale)
	}
	return d.Shift(0)
}

func divideBig(dividend, divisor *big.Int, round bool) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	if round && remainder.Lsh(remainder, 1).CmpAbs(divisor) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(dividend.Sign()*divisor.Sign())))
	}
	return quotient
}

// Int64 rounds a finite d to an integer, and reports whether that fits.
func (d Decimal) Int64() (int64, bool) {
	if d = d.Round(0); d.Big != nil {
		return d.Big.Int64(), d.Big.IsInt64()
	}
	return d.Small, true
}

// Float returns the nearest value of a float kind, or fails if d is out of its range.
func (d Decimal) Float(kind Kind) (float64, error) {
	if kind == Float8 && d.Form == Finite && d.Big == nil && magnitude(d.Small) < 1<<53 && d.Scale <= smallDigits {
		// Both operands are exact, so the quotient is correctly rounded.
		return float64(d.Small) / float64(powersOfTen[d.Scale]), nil
	}
	return parseFloat(d.String(), kind)
}
