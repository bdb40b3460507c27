package functions

import (
	"math"
	"math/big"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// The statistical aggregates are exact sums of values and of their products,
// which can be added to and taken from, and a function of those sums.

// ProductHigh and ProductLow take two floats. Their sum is the exact product.
var (
	ProductHigh = total2("product_high", float8, float8, float8, func(x, y float64) float64 { return x * y })
	ProductLow  = total2("product_low", float8, float8, float8, func(x, y float64) float64 {
		if high := x * y; !math.IsInf(high, 0) && !math.IsNaN(high) {
			return math.FMA(x, y, -high)
		}
		return 0
	})
)

// Statistic is one of the statistical aggregates.
type Statistic struct {
	// Variables is 1 for f(x) and 2 for f(y, x).
	Variables int
	// OfFloats gives a double precision, and OfNumerics, if there is one, a numeric.
	// They take the count and then numeric sums: of x and x², and then of y, y² and xy.
	OfFloats, OfNumerics *Function
}

// Statistics has the statistical aggregates by name.
var Statistics = map[string]Statistic{}

// moments has a count, the means, and the sums of products of deviations from them.
type moments struct {
	count, x, y, xx, yy, xy float64
}

func init() {
	for name, lost := range map[string]int64{"var_pop": 0, "var_samp": 1, "variance": 1} {
		Statistics[name] = spread(name, lost, false)
	}
	for name, lost := range map[string]int64{"stddev_pop": 0, "stddev_samp": 1, "stddev": 1} {
		Statistics[name] = spread(name, lost, true)
	}
	for name, compute := range map[string]func(m moments) (value float64, defined bool){
		"regr_avgx":      func(m moments) (float64, bool) { return m.x, true },
		"regr_avgy":      func(m moments) (float64, bool) { return m.y, true },
		"regr_sxx":       func(m moments) (float64, bool) { return m.xx, true },
		"regr_syy":       func(m moments) (float64, bool) { return m.yy, true },
		"regr_sxy":       func(m moments) (float64, bool) { return m.xy, true },
		"covar_pop":      func(m moments) (float64, bool) { return m.xy / m.count, true },
		"covar_samp":     func(m moments) (float64, bool) { return m.xy / (m.count - 1), m.count > 1 },
		"corr":           func(m moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0 },
		"regr_slope":     func(m moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 },
		"regr_intercept": func(m moments) (float64, bool) { return m.y - float64(m.x*m.xy)/m.xx, m.xx != 0 },
		"regr_r2": func(m moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		},
	} {
		Statistics[name] = Statistic{Variables: 2, OfFloats: ofFloats(name, 2, compute)}
	}
}

// spread is a variance, or its root, with so many degrees of freedom lost.
func spread(name string, lost int64, root bool) Statistic {
	exact := rowwise(name, kinds(types.Int8, types.Numeric, types.Numeric), numeric, func(c *Call, row int) (types.Decimal, error) {
		count, sum, squares := c.Args[0].Words[row], sumAt(c, 1, row), sumAt(c, 2, row)
		if count <= lost {
			return sum, errNull
		}
		if sum.Form != types.Finite {
			return types.Decimal{Form: types.NaN}, nil
		}
		scaled := squares.Mul(whole(count)).Sub(sum.Mul(sum))
		if scaled.Sign() <= 0 {
			return whole(0), nil
		}
		variance, err := scaled.Div(whole(count).Mul(whole(count - lost)))
		if err != nil || !root {
			return variance, err
		}
		digits := new(big.Int).Sqrt(variance.Truncate(2 * (variance.Scale + 1)).Coefficient())
		return types.NewDecimal(digits, variance.Scale+1).Round(variance.Scale), nil
	})
	return Statistic{Variables: 1, OfNumerics: exact, OfFloats: ofFloats(name, 1, func(m moments) (float64, bool) {
		variance := m.xx / (m.count - float64(lost))
		if root {
			variance = math.Sqrt(variance)
		}
		return variance, m.count > float64(lost)
	})}
}

func sumAt(c *Call, arg, row int) types.Decimal { return types.DecodeDecimal(c.Args[arg].Bytes(row)) }

var errMomentRange = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")

func ofFloats(name string, variables int, compute func(moments) (float64, bool)) *Function {
	args := kinds(types.Int8, types.Numeric, types.Numeric, types.Numeric, types.Numeric, types.Numeric)[:3*variables]
	return rowwise(name, args, float8, func(c *Call, row int) (float64, error) {
		count, x := c.Args[0].Words[row], sumAt(c, 1, row)
		m := moments{count: float64(count), x: mean(x, count), xx: max(deviations(x, x, sumAt(c, 2, row), count), 0)}
		if variables == 2 {
			y := sumAt(c, 3, row)
			m.y, m.yy, m.xy = mean(y, count), max(deviations(y, y, sumAt(c, 4, row), count), 0), deviations(x, y, sumAt(c, 5, row), count)
		}
		if math.IsInf(m.xx, 0) || math.IsInf(m.yy, 0) || math.IsInf(m.xy, 0) {
			return 0, errMomentRange
		}
		value, defined := compute(m)
		if !defined {
			return 0, errNull
		}
		return value, nil
	})
}

// mean rounds only its result.
func mean(sum types.Decimal, count int64) float64 {
	if sum.Form != types.Finite {
		special, _ := sum.Float(types.Float8)
		return special
	}
	value, _ := new(big.Rat).SetFrac(sum.Coefficient(), new(big.Int).Mul(types.PowerOfTen(sum.Scale), big.NewInt(count))).Float64()
	return value
}

// deviations returns Σ(x − x̄)(y − ȳ) from the sums of x, y and xy. It is NaN if a
// value is not finite, and infinite if a product is too large.
func deviations(x, y, products types.Decimal, count int64) float64 {
	switch {
	case x.Form != types.Finite || y.Form != types.Finite:
		return math.NaN()
	case products.Form != types.Finite:
		return math.Inf(1)
	}
	return mean(products.Mul(whole(count)).Sub(x.Mul(y)), count)
}
