package functions

import (
	"math/big"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// maxFactorial is the last number whose factorial a numeric holds.
const maxFactorial = 32177

func divisorFunctions() []*Function {
	family := []*Function{partial1("factorial", bigint, numeric, factorial)}
	for _, t := range []sqlType[int64]{integer, bigint} {
		family = append(family,
			partial2("gcd", t, t, t, func(a, b int64) (int64, error) { return magnitude(t.kind, signedDivisor(a, b), true) }),
			partial2("lcm", t, t, t, func(a, b int64) (int64, error) {
				if a == 0 || b == 0 {
					return 0, nil
				}
				multiple, fits := types.MulInt64(a/signedDivisor(a, b), b)
				return magnitude(t.kind, multiple, fits)
			}))
	}
	return append(family,
		onCoefficients("gcd", func(a, b *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, a, b) }),
		onCoefficients("lcm", func(a, b *big.Int) *big.Int {
			product := new(big.Int).Mul(a, b)
			if product.Sign() == 0 {
				return product
			}
			return product.Quo(product.Abs(product), new(big.Int).GCD(nil, nil, a, b))
		}))
}

// signedDivisor returns the greatest common divisor or its negation.
func signedDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func magnitude(kind types.Kind, n int64, fits bool) (int64, error) {
	n = max(n, -n)
	return fitInteger(kind, n, fits && n >= 0)
}

// onCoefficients applies a function of integers to two numerics brought to one scale.
func onCoefficients(name string, f func(a, b *big.Int) *big.Int) *Function {
	return partial2(name, numeric, numeric, numeric, func(a, b types.Decimal) (types.Decimal, error) {
		if a.Form != types.Finite || b.Form != types.Finite {
			return types.Decimal{Form: types.NaN}, nil
		}
		scale := max(a.Scale, b.Scale)
		return types.NewDecimal(f(a.Round(scale).Coefficient(), b.Round(scale).Coefficient()), scale), nil
	})
}

func factorial(n int64) (types.Decimal, error) {
	switch {
	case n < 0:
		return types.Decimal{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return types.Decimal{}, types.ErrNumericOverflow
	}
	return types.NewDecimal(new(big.Int).MulRange(1, n), 0), nil
}
