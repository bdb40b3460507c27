package functions

import (
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	errFloatOverflow  = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

func isNaN(x float64) bool      { return math.IsNaN(x) }
func isInfinite(x float64) bool { return math.Abs(x) > math.MaxFloat64 }

// checkFloat refuses an infinity or a zero that the arguments do not account for.
func checkFloat(result float64, mayBeInfinite, mayBeZero bool) (float64, error) {
	switch {
	case isInfinite(result) && !mayBeInfinite:
		return 0, errFloatOverflow
	case result == 0 && !mayBeZero:
		return 0, errFloatUnderflow
	}
	return result, nil
}

func floatOperators() []*Function {
	var family []*Function
	for _, a := range floats {
		family = append(family,
			total1("+", a, a, identity),
			total1("-", a, a, func(x float64) float64 { return -x }),
			total1("abs", a, a, math.Abs))
		for _, b := range floats {
			family = append(family, floatArithmetic(a, b)...)
		}
	}
	return family
}

func floatArithmetic(a, b sqlType[float64]) []*Function {
	result := floatType(max(a.kind, b.kind))
	// For these four operations, rounding twice gives what rounding once would.
	finish := func(value, x, y float64, mayBeZero bool) (float64, error) {
		if result.kind == types.Float4 {
			value = float64(float32(value))
		}
		return checkFloat(value, isInfinite(x) || isInfinite(y), mayBeZero)
	}
	operator := func(symbol string, loop func(out, x, y []float64) bool, f func(x, y float64) (float64, error)) *Function {
		careful := partial2(symbol, a, b, result, f)
		if result.kind == types.Float4 {
			return careful
		}
		return careful.withDenseLoop(func(out, x, y *types.Vector) bool { return loop(out.Floats(), x.Floats(), y.Floats()) })
	}
	return []*Function{
		operator("+", addFloats, func(x, y float64) (float64, error) { return finish(x+y, x, y, true) }),
		operator("-", subtractFloats, func(x, y float64) (float64, error) { return finish(x-y, x, y, true) }),
		operator("*", multiplyFloats, func(x, y float64) (float64, error) { return finish(x*y, x, y, x == 0 || y == 0) }),
		operator("/", divideFloats, func(x, y float64) (float64, error) {
			if y == 0 && !isNaN(x) {
				return 0, types.ErrDivisionByZero
			}
			return finish(x/y, x, y, x == 0 || isInfinite(y))
		}),
	}
}

func addFloats(out, x, y []float64) bool {
	for i := range out {
		if out[i] = x[i] + y[i]; isInfinite(out[i]) {
			return false
		}
	}
	return true
}

func subtractFloats(out, x, y []float64) bool {
	for i := range out {
		if out[i] = x[i] - y[i]; isInfinite(out[i]) {
			return false
		}
	}
	return true
}

func multiplyFloats(out, x, y []float64) bool {
	for i := range out {
		if out[i] = x[i] * y[i]; isInfinite(out[i]) || out[i] == 0 && x[i] != 0 && y[i] != 0 {
			return false
		}
	}
	return true
}

func divideFloats(out, x, y []float64) bool {
	for i := range out {
		if out[i] = x[i] / y[i]; y[i] == 0 || isInfinite(out[i]) || out[i] == 0 && x[i] != 0 {
			return false
		}
	}
	return true
}
