package functions

// These come from the C library, as PostgreSQL's do. Go's differ in the last
// digits, enough to make floor(log(1000)) 2.

// #cgo LDFLAGS: -lm
// #include <math.h>
import "C"

import (
	"cmp"
	"math"
	"math/rand/v2"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

const radiansPerDegree = math.Pi / 180

var (
	errInputRange      = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
	errNegativeRoot    = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	errZeroToNegative  = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	errComplexPower    = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	errLogarithmOfZero = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	errNegativeLog     = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

func floatFunctions() []*Function {
	anywhere := func(name string, f func(C.double) C.double) *Function {
		return total1(name, float8, float8, func(x float64) float64 { return float64(f(C.double(x))) })
	}
	within := func(name string, low, high float64, f func(C.double) C.double) *Function {
		return partial1(name, float8, float8, func(x float64) (float64, error) {
			if x < low || x > high {
				return 0, errInputRange
			}
			return float64(f(C.double(x))), nil
		})
	}
	logarithm := func(name string, f func(C.double) C.double) *Function {
		return partial1(name, float8, float8, func(x float64) (float64, error) {
			if isNaN(x) {
				return x, nil
			}
			return float64(f(C.double(x))), checkLogarithm(cmp.Compare(x, 0))
		})
	}
	scaling := func(name string, f func(float64) float64) *Function {
		return partial1(name, float8, float8, func(x float64) (float64, error) { return checkFloat(f(x), isInfinite(x), x == 0) })
	}
	const largest = math.MaxFloat64
	log10 := logarithm("log10", func(x C.double) C.double { return C.log10(x) })
	return []*Function{
		total0("pi", float8, func(*Env) float64 { return math.Pi }),
		total0("random", float8, func(*Env) float64 { return rand.Float64() }).with(Volatile),
		total1("ceil", float8, float8, math.Ceil),
		total1("floor", float8, float8, math.Floor),
		total1("round", float8, float8, math.RoundToEven),
		total1("trunc", float8, float8, math.Trunc),
		total1("sign", float8, float8, func(x float64) float64 { return float64(bit(x > 0) - bit(x < 0)) }),
		scaling("degrees", func(x float64) float64 { return x / radiansPerDegree }),
		scaling("radians", func(x float64) float64 { return x * radiansPerDegree }),
		partial1("sqrt", float8, float8, floatRoot),
		partial1("|/", float8, float8, floatRoot),
		partial2("power", float8, float8, float8, floatPower),
		partial1("exp", float8, float8, func(x float64) (float64, error) {
			return checkFloat(float64(C.exp(C.double(x))), isInfinite(x), isInfinite(x))
		}),
		logarithm("ln", func(x C.double) C.double { return C.log(x) }),
		log10,
		log10.named("log"),
		anywhere("cbrt", func(x C.double) C.double { return C.cbrt(x) }),
		within("sin", -largest, largest, func(x C.double) C.double { return C.sin(x) }),
		within("cos", -largest, largest, func(x C.double) C.double { return C.cos(x) }),
		within("tan", -largest, largest, func(x C.double) C.double { return C.tan(x) }),
		within("cot", -largest, largest, func(x C.double) C.double { return 1 / C.tan(x) }),
		within("asin", -1, 1, func(x C.double) C.double { return C.asin(x) }),
		within("acos", -1, 1, func(x C.double) C.double { return C.acos(x) }),
		anywhere("atan", func(x C.double) C.double { return C.atan(x) }),
		total2("atan2", float8, float8, float8, func(y, x float64) float64 { return float64(C.atan2(C.double(y), C.double(x))) }),
		anywhere("sinh", func(x C.double) C.double { return C.sinh(x) }),
		anywhere("cosh", func(x C.double) C.double { return C.cosh(x) }),
		anywhere("tanh", func(x C.double) C.double { return C.tanh(x) }),
		anywhere("asinh", func(x C.double) C.double { return C.asinh(x) }),
		within("acosh", 1, math.Inf(1), func(x C.double) C.double { return C.acosh(x) }),
		within("atanh", -1, 1, func(x C.double) C.double { return C.atanh(x) }),
	}
}

func checkLogarithm(sign int) error {
	switch {
	case sign == 0:
		return errLogarithmOfZero
	case sign < 0:
		return errNegativeLog
	}
	return nil
}

func floatRoot(x float64) (float64, error) {
	if x < 0 {
		return 0, errNegativeRoot
	}
	return math.Sqrt(x), nil
}

func floatPower(base, exponent float64) (float64, error) {
	switch {
	case base == 0 && exponent < 0:
		return 0, errZeroToNegative
	case base < 0 && math.Floor(exponent) < exponent:
		return 0, errComplexPower
	}
	limit := isInfinite(base) || isInfinite(exponent)
	return checkFloat(float64(C.pow(C.double(base), C.double(exponent))), limit, limit || base == 0)
}
