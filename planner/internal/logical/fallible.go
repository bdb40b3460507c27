package logical

import (
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Harmless reports whether e may be shown rows that the query as written would
// not show it: it can neither fail nor vary.
func (e *Expr) Harmless() bool {
	return !e.Any(func(part *Expr) bool {
		return part.Op == OpSubquery || part.CallCanFail() || part.Op == OpCall && part.Function.Volatility == functions.Volatile
	})
}

// CallCanFail reports whether e itself is a call that can fail, for all that is known of its arguments.
func (e *Expr) CallCanFail() bool {
	if e.Op != OpCall || e.Function.Infallible || e.isSafeDistance() {
		return false
	}
	if e.Type.Kind == types.Numeric && e.digits() <= safeDigits {
		return false
	}
	return !e.Function.SafeWith(func(i int) (types.Value, bool) {
		arg := e.Args[i].Bare()
		return arg.Value, arg.Op == OpConstant
	})
}

const (
	// safeDigits is far below what a numeric holds on either side of its point.
	safeDigits = 1000
	anyDigits  = safeDigits + 1
	// integerDigits is enough for a bigint.
	integerDigits = 19
)

// digits bounds the digits of a number on each side of its point, or is anyDigits.
// Only sums, differences and products of bounded numerics are bounded calls.
func (e *Expr) digits() int {
	switch e = e.Bare(); {
	case e.Type.Kind.IsInteger():
		return integerDigits
	case e.Type.Kind != types.Numeric:
		return anyDigits
	case e.Op == OpConstant:
		return min(len(types.FormatValue(e.Type, e.Value, nil)), anyDigits)
	case e.Op == OpColumn && e.Type.Limited:
		return min(int(e.Type.Precision+max(e.Type.Scale, -e.Type.Scale)), anyDigits)
	case e.Op != OpCall:
		return anyDigits
	}
	switch name := e.Function.Name; {
	case len(e.Args) == 1 && e.Function.Infallible && name == types.Numeric.ShortName() && e.Args[0].Type.Kind.IsInteger():
		return integerDigits
	case len(e.Args) == 2 && (name == "+" || name == "-"):
		return min(max(e.Args[0].digits(), e.Args[1].digits())+1, anyDigits)
	case len(e.Args) == 2 && name == "*":
		return min(e.Args[0].digits()+e.Args[1].digits(), anyDigits)
	}
	return anyDigits
}
