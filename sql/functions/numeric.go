package functions

import (
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

func numericFunctions() []*Function {
	// These fail only when storing the result finds it too large.
	unary := func(name string, f func(types.Decimal) types.Decimal) *Function {
		return partial1(name, numeric, numeric, func(d types.Decimal) (types.Decimal, error) { return f(d), nil })
	}
	binary := func(name string, f func(a, b types.Decimal) types.Decimal) *Function {
		return partial2(name, numeric, numeric, numeric, func(a, b types.Decimal) (types.Decimal, error) { return f(a, b), nil })
	}
	toScale := func(name string, f func(types.Decimal, int32) types.Decimal) *Function {
		return partial2(name, numeric, integer, numeric, func(d types.Decimal, scale int64) (types.Decimal, error) {
			return f(d, int32(min(max(scale, -types.MaxIntegerDigits-1), types.MaxScale))), nil
		})
	}
	log10 := partial1("log10", numeric, numeric, func(d types.Decimal) (types.Decimal, error) { return numericLog(whole(10), d) })
	return []*Function{
		binary("+", types.Decimal.Add).withDenseLoop(addSmallDecimals(1)),
		binary("-", types.Decimal.Sub).withDenseLoop(addSmallDecimals(-1)),
		binary("*", types.Decimal.Mul).withDenseLoop(multiplySmallDecimals),
		partial2("/", numeric, numeric, numeric, types.Decimal.Div),
		partial2("%", numeric, numeric, numeric, types.Decimal.Mod),
		partial2("mod", numeric, numeric, numeric, types.Decimal.Mod),
		partial2("div", numeric, numeric, numeric, types.Decimal.Quo),
		total1("+", numeric, numeric, identity),
		total1("-", numeric, numeric, types.Decimal.Neg),
		total1("abs", numeric, numeric, types.Decimal.Abs),
		total1("sign", numeric, numeric, numericSign),
		unary("ceil", func(d types.Decimal) types.Decimal { return roundToward(d, 1) }),
		unary("floor", func(d types.Decimal) types.Decimal { return roundToward(d, -1) }),
		unary("round", func(d types.Decimal) types.Decimal { return d.Round(0) }),
		total1("trunc", numeric, numeric, func(d types.Decimal) types.Decimal { return d.Truncate(0) }),
		toScale("round", types.Decimal.Round),
		toScale("trunc", types.Decimal.Truncate),
		partial1("scale", numeric, integer, scaleOf),
		partial1("min_scale", numeric, integer, func(d types.Decimal) (int64, error) { return scaleOf(trimScale(d)) }),
		total1("trim_scale", numeric, numeric, trimScale),
		partial1("sqrt", numeric, numeric, numericRoot),
		partial1("exp", numeric, numeric, numericExp),
		partial1("ln", numeric, numeric, numericLn),
		partial2("log", numeric, numeric, numeric, numericLog),
		log10,
		log10.named("log"),
		partial2("power", numeric, numeric, numeric, numericPower),
	}
}

func numericSign(d types.Decimal) types.Decimal {
	if d.Form == types.NaN {
		return d
	}
	return whole(int64(d.Sign()))
}

func scaleOf(d types.Decimal) (int64, error) {
	if d.Form != types.Finite {
		return 0, errNull
	}
	return int64(d.Scale), nil
}

func trimScale(d types.Decimal) types.Decimal {
	_, fraction, _ := strings.Cut(d.String(), ".")
	return d.Truncate(int32(len(strings.TrimRight(fraction, "0"))))
}

// roundToward rounds to an integer, up for the direction 1 and down for -1.
func roundToward(d types.Decimal, direction int) types.Decimal {
	truncated := d.Truncate(0)
	if d.Cmp(truncated) == direction {
		return truncated.Add(whole(int64(direction)))
	}
	return truncated
}
