package functions

import (
	"math"
	"math/big"

	"github.com/freshet-db/freshet/sql/types"
)

// guardDigits are computed beyond a result's scale and rounded away first, so
// that an exact tie is seen as one although binary cannot hold it.
const guardDigits = 12

// precisionFor returns the bits needed for that many significant digits, with
// room for the guard digits and for the error that large exponents amplify.
func precisionFor(digits int32) uint {
	return uint(float64(max(digits, 0)+3*guardDigits) * math.Log2(10))
}

func newFloat(precision uint) *big.Float { return new(big.Float).SetPrec(precision) }

func toBigFloat(d types.Decimal, precision uint) *big.Float {
	return newFloat(precision).Quo(new(big.Float).SetInt(d.Coefficient()), new(big.Float).SetInt(types.PowerOfTen(d.Scale)))
}

func fromBigFloat(x *big.Float, scale int32) types.Decimal {
	const kept = guardDigits - 1
	shifted := newFloat(x.Prec()).Mul(x, new(big.Float).SetInt(types.PowerOfTen(scale+guardDigits)))
	coefficient, _ := shifted.Int(nil)
	return types.NewDecimal(coefficient, scale+guardDigits).Round(scale + kept).Round(scale)
}

// negligible reports whether adding term can no longer change sum.
func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// bigExp halves x until Taylor's series converges quickly, and squares the sum back.
func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+int(math.Sqrt(float64(x.Prec()))), 0)
	precision := x.Prec() + uint(halvings)
	small := new(big.Float).SetMantExp(x, -halvings)
	sum, term := newFloat(precision).SetInt64(1), newFloat(precision).SetInt64(1)
	for n := 1.0; !negligible(term, sum); n++ {
		term.Quo(term.Mul(term, small), big.NewFloat(n))
		sum.Add(sum, term)
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLn takes square roots until x is near 1, and then sums the series of
// ln x = 2 atanh((x-1)/(x+1)).
func bigLn(x *big.Float) *big.Float {
	precision, unit := x.Prec()+32, big.NewFloat(1)
	near, roots := newFloat(precision).Set(x), 0
	for ; near.Cmp(big.NewFloat(0.95)) < 0 || near.Cmp(big.NewFloat(1.05)) > 0; roots++ {
		near.Sqrt(near)
	}
	power := newFloat(precision).Sub(near, unit)
	power.Quo(power, near.Add(near, unit))
	square := newFloat(precision).Mul(power, power)
	sum, term := newFloat(precision).Set(power), newFloat(precision).Set(power)
	for n := 3.0; !negligible(term, sum); n += 2 {
		sum.Add(sum, term.Quo(power.Mul(power, square), big.NewFloat(n)))
	}
	return sum.SetMantExp(sum, roots+1)
}

// bigPower raises x, which it overwrites, to the power n by repeated squaring.
func bigPower(x *big.Float, n int64) *big.Float {
	if n < 0 {
		x, n = x.Quo(big.NewFloat(1), x), -n
	}
	result := newFloat(x.Prec()).SetInt64(1)
	for ; n > 0; n >>= 1 {
		if n&1 == 1 {
			result.Mul(result, x)
		}
		x.Mul(x, x)
	}
	return result
}
