package functions

import (
	"math"
	"strconv"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// fitInteger checks a result against its kind; fits says that int64 held it.
func fitInteger(kind types.Kind, n int64, fits bool) (int64, error) {
	if !fits || !kind.Holds(n) {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", kind)
	}
	return n, nil
}

func integerOperators() []*Function {
	var family []*Function
	for _, a := range integers {
		for _, b := range integers {
			result := wordType(max(a.kind, b.kind))
			checked := func(symbol string, apply func(x, y int64) (int64, bool)) *Function {
				return partial2(symbol, a, b, result, func(x, y int64) (int64, error) {
					n, fits := apply(x, y)
					return fitInteger(result.kind, n, fits)
				})
			}
			family = append(family,
				checked("+", types.AddInt64).withDenseLoop(addIntegers),
				checked("-", types.SubInt64).withDenseLoop(subtractIntegers),
				checked("*", types.MulInt64).withDenseLoop(multiplyIntegers),
				partial2("/", a, b, result, func(x, y int64) (int64, error) {
					if y == 0 {
						return 0, types.ErrDivisionByZero
					}
					return fitInteger(result.kind, x/y, x != math.MinInt64 || y != -1)
				}).withDenseLoop(divideIntegers))
		}
	}
	return family
}

func integerFunctions() []*Function {
	var family []*Function
	for _, t := range integers {
		// As in C, a shift takes its count modulo the width of int or of long.
		unused, countMask := 64-8*t.kind.Size(), max(8*int64(t.kind.Size()), 32)-1
		negate := func(x int64) (int64, error) { return fitInteger(t.kind, -x, x != math.MinInt64) }
		modulo := partial2("%", t, t, t, remainder).withDenseLoop(remainderIntegers)
		family = append(family,
			modulo,
			modulo.named("mod"),
			total1("+", t, t, identity),
			partial1("-", t, t, negate),
			partial1("abs", t, t, func(x int64) (int64, error) {
				if x < 0 {
					return negate(x)
				}
				return x, nil
			}),
			total2("&", t, t, t, func(x, y int64) int64 { return x & y }),
			total2("|", t, t, t, func(x, y int64) int64 { return x | y }),
			total2("#", t, t, t, func(x, y int64) int64 { return x ^ y }),
			total1("~", t, t, func(x int64) int64 { return ^x }),
			total2("<<", t, integer, t, func(x, count int64) int64 { return x << (count & countMask) << unused >> unused }),
			total2(">>", t, integer, t, func(x, count int64) int64 { return x >> (count & countMask) }))
		if t.kind != types.Int2 {
			family = append(family, contextual1("to_hex", t, text, func(c *Call, x int64) ([]byte, error) {
				return strconv.AppendUint(c.scratch(), uint64(x)<<unused>>unused, 16), nil
			}).infallible())
		}
	}
	return family
}

func remainder(x, y int64) (int64, error) {
	if y == 0 {
		return 0, types.ErrDivisionByZero
	}
	return x % y, nil
}

// The dense loops gather signs of overflow without branching: the sign bit of
// wrapped, and in used the bits that any result needs.

func addIntegers(out, a, b *types.Vector) bool {
	var wrapped, used int64
	results, y := out.Words[:len(a.Words)], b.Words[:len(a.Words)]
	for i, x := range a.Words {
		sum := x + y[i]
		wrapped |= (sum ^ x) & (sum ^ y[i])
		used |= sum ^ sum>>63
		results[i] = sum
	}
	return wrapped >= 0 && out.Type.Kind.Holds(used)
}

func subtractIntegers(out, a, b *types.Vector) bool {
	var wrapped, used int64
	results, y := out.Words[:len(a.Words)], b.Words[:len(a.Words)]
	for i, x := range a.Words {
		difference := x - y[i]
		wrapped |= (x ^ y[i]) & (x ^ difference)
		used |= difference ^ difference>>63
		results[i] = difference
	}
	return wrapped >= 0 && out.Type.Kind.Holds(used)
}

func multiplyIntegers(out, a, b *types.Vector) bool {
	allFit, used := int64(1), int64(0)
	results, y := out.Words[:len(a.Words)], b.Words[:len(a.Words)]
	for i, x := range a.Words {
		product, fits := types.MulInt64(x, y[i])
		allFit &= bit(fits)
		used |= product ^ product>>63
		results[i] = product
	}
	return allFit == 1 && out.Type.Kind.Holds(used)
}

func divideIntegers(out, a, b *types.Vector) bool {
	for i, divisor := range b.Words {
		if divisor == 0 || divisor == -1 {
			return false
		}
		out.Words[i] = a.Words[i] / divisor
	}
	return true
}

func remainderIntegers(out, a, b *types.Vector) bool {
	for i, divisor := range b.Words {
		if divisor == 0 {
			return false
		}
		out.Words[i] = a.Words[i] % divisor
	}
	return true
}
