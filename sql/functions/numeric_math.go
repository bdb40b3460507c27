package functions

import (
	"math"
	"math/big"

	"github.com/freshet-db/freshet/sql/types"
)

// Each function here picks PostgreSQL 15's scale from a rough estimate of the
// result, and then computes the digits in binary floating point.

// maxExponent is the argument from which exp overflows, or gives zero.
const maxExponent = 6000

var (
	one      = whole(1)
	nan      = types.Decimal{Form: types.NaN}
	infinity = types.Decimal{Form: types.PlusInfinity}
)

// resultScale gives enough significant digits to a result near 10^weight.
func resultScale(weight int32, args ...types.Decimal) int32 {
	scale := types.MinSignificantDigits - weight
	for _, arg := range args {
		scale = max(scale, arg.Scale)
	}
	return min(scale, types.MaxResultScale)
}

func numericRoot(d types.Decimal) (types.Decimal, error) {
	if d.Sign() < 0 {
		return d, errNegativeRoot
	}
	if d.Form != types.Finite {
		return d, nil
	}
	weight, _ := d.LeadingGroup()
	scale := resultScale(2*weight+1, d)
	root := new(big.Int).Sqrt(d.Truncate(2 * (scale + 1)).Coefficient())
	return types.NewDecimal(root, scale+1).Round(scale), nil
}

func numericExp(d types.Decimal) (types.Decimal, error) {
	switch {
	case d.Form == types.MinusInfinity:
		return whole(0), nil
	case d.Form != types.Finite:
		return d, nil
	}
	x, _ := toBigFloat(d, 64).Float64()
	switch {
	case x >= maxExponent:
		return d, types.ErrNumericOverflow
	case x <= -maxExponent:
		return types.Decimal{Scale: types.MaxResultScale}, nil
	}
	weight := int32(x * math.Log10E)
	scale := resultScale(weight, d)
	return fromBigFloat(bigExp(toBigFloat(d, precisionFor(weight+scale))), scale), nil
}

// roughLn returns the logarithm of a positive number to about eight digits.
func roughLn(d types.Decimal) float64 {
	weight, _ := d.LeadingGroup()
	power := 4 * (weight - 1)
	leading, _ := d.Shift(-power).Truncate(0).Int64()
	return math.Log(float64(leading)) + float64(power)*math.Ln10
}

// lnWeight estimates the power of ten of the logarithm of a positive number.
func lnWeight(d types.Decimal) int32 {
	switch distance := d.Sub(one); {
	case distance.Sign() == 0:
		return 0
	case distance.Abs().Cmp(types.Decimal{Small: 1, Scale: 1}) <= 0:
		return distance.IntegerDigits() - 1
	}
	return int32(math.Log10(math.Abs(roughLn(d))))
}

// lnTo returns the logarithm of d with that many significant digits.
func lnTo(d types.Decimal, digits int32) *big.Float {
	// Near 1, the leading digits of the argument cancel.
	return bigLn(toBigFloat(d, precisionFor(max(digits, 0)+max(-lnWeight(d), 0))))
}

func numericLn(d types.Decimal) (types.Decimal, error) {
	if err := checkLogarithm(d.Sign()); err != nil || d.Form != types.Finite {
		return d, err
	}
	weight := lnWeight(d)
	scale := resultScale(weight, d)
	return fromBigFloat(lnTo(d, weight+scale), scale), nil
}

func numericLog(base, d types.Decimal) (types.Decimal, error) {
	if base.Form == types.NaN || d.Form == types.NaN {
		return nan, nil
	}
	if err := checkLogarithm(min(base.Sign(), d.Sign())); err != nil {
		return d, err
	}
	switch {
	case base.Form != types.Finite:
		return d.Div(base)
	case d.Form != types.Finite:
		return d, nil
	case base.Cmp(one) == 0:
		return d, types.ErrDivisionByZero
	}
	weight := lnWeight(d) - lnWeight(base)
	scale := resultScale(weight, base, d)
	return fromBigFloat(new(big.Float).Quo(lnTo(d, weight+scale), lnTo(base, weight+scale)), scale), nil
}

func numericPower(base, exponent types.Decimal) (types.Decimal, error) {
	integral := exponent.Cmp(exponent.Truncate(0)) == 0
	switch {
	case exponent.Form == types.NaN && base.Cmp(one) != 0:
		return nan, nil
	case base.Sign() == 0 && exponent.Sign() < 0:
		return base, errZeroToNegative
	case base.Sign() < 0 && !integral:
		return base, errComplexPower
	}
	var result types.Decimal
	var err error
	switch n, fits := exponent.Int64(); {
	case base.Form != types.Finite || exponent.Form != types.Finite:
		result = limitOfPower(base.Abs(), exponent)
	case integral && fits && types.Int4.Holds(n):
		result, err = integerPower(base.Abs(), n)
	default:
		result, err = realPower(base.Abs(), exponent)
	}
	if parity, _ := exponent.Abs().Mod(whole(2)); base.Sign() < 0 && parity.Cmp(one) == 0 {
		result = result.Neg()
	}
	return result, err
}

func limitOfPower(base, exponent types.Decimal) types.Decimal {
	switch {
	case base.Cmp(one) == 0, exponent.Sign() == 0:
		return one
	case base.Form == types.NaN:
		return nan
	case base.Cmp(one) == exponent.Sign():
		return infinity
	}
	return whole(0)
}

// lnOfPower returns the logarithm of base^exponent as a float, which may be infinite.
func lnOfPower(base, exponent types.Decimal) float64 {
	product, _ := new(big.Float).Mul(lnTo(base, 0), toBigFloat(exponent, 64)).Float64()
	return product
}

func integerPower(base types.Decimal, n int64) (types.Decimal, error) {
	scale := resultScale(0, base)
	switch {
	case n == 0:
		return one.Round(scale), nil
	case base.Sign() == 0:
		return base.Round(scale), nil
	case n == 2:
		return base.Mul(base).Round(scale), nil
	}
	weight := lnOfPower(base, whole(n)) * math.Log10E
	switch {
	case weight > types.MaxIntegerDigits+1:
		return base, types.ErrNumericOverflow
	case weight < float64(-scale-2):
		return types.Decimal{Scale: scale}, nil
	}
	return fromBigFloat(bigPower(toBigFloat(base, precisionFor(int32(weight)+scale)), n), scale), nil
}

func realPower(base, exponent types.Decimal) (types.Decimal, error) {
	if base.Sign() == 0 {
		return types.Decimal{Scale: types.MinSignificantDigits}, nil
	}
	// PostgreSQL estimates from a logarithm of eight digits, and its rounding
	// decides the scale when the result is a power of ten.
	estimateScale := max(8-lnWeight(base), 0)
	estimate := fromBigFloat(lnTo(base, 0), estimateScale).Mul(exponent).Round(estimateScale)
	x, _ := toBigFloat(estimate, 64).Float64()
	switch {
	case x >= maxExponent:
		return base, types.ErrNumericOverflow
	case x < -maxExponent-20:
		return types.Decimal{Scale: types.MaxResultScale}, nil
	}
	weight := int32(x * math.Log10E)
	scale := resultScale(weight, base, exponent)
	product := lnTo(base, weight+scale)
	return fromBigFloat(bigExp(product.Mul(product, toBigFloat(exponent, product.Prec()))), scale), nil
}
