package functions

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func bucketFunctions() []*Function {
	floatForm := func(x float64) types.Form {
		switch {
		case isNaN(x):
			return types.NaN
		case isInfinite(x):
			return types.PlusInfinity
		}
		return types.Finite
	}
	return []*Function{
		widthBucket(float8, floatForm, cmp.Compare[float64], func(x, from, to float64, count int64) int64 {
			if isInfinite(float64(count) * (to - from)) {
				return min(int64(float64(count)*((x/2-from/2)/(to/2-from/2)))+1, count)
			}
			return int64(float64(count)*(x-from)/(to-from) + 1)
		}),
		widthBucket(numeric, func(d types.Decimal) types.Form { return d.Form }, types.Decimal.Cmp,
			func(x, from, to types.Decimal, count int64) int64 {
				share, _ := x.Sub(from).Mul(whole(count)).Div(to.Sub(from)) // The bounds differ.
				before, _ := share.Truncate(0).Int64()                      // It is at most count.
				return before + 1
			}),
	}
}

// widthBucket checks the arguments, and leaves to inside the values between the bounds.
func widthBucket[T any](t sqlType[T], form func(T) types.Form, compare func(a, b T) int, inside func(x, from, to T, count int64) int64) *Function {
	return rowwise("width_bucket", kinds(t.kind, t.kind, t.kind, types.Int4), integer, func(c *Call, row int) (int64, error) {
		x, from, to, count := t.get(c.Args[0], row), t.get(c.Args[1], row), t.get(c.Args[2], row), c.Args[3].Words[row]
		var problem string
		switch direction := compare(to, from); {
		case count <= 0:
			problem = "count must be greater than zero"
		case form(x) == types.NaN || form(from) == types.NaN || form(to) == types.NaN:
			problem = "operand, lower bound, and upper bound cannot be NaN"
		case form(from) != types.Finite || form(to) != types.Finite:
			problem = "lower and upper bounds must be finite"
		case direction == 0:
			problem = "lower bound cannot equal upper bound"
		case compare(from, x) == direction:
			return 0, nil
		case compare(to, x) != direction:
			return fitInteger(types.Int4, count+1, true)
		default:
			return fitInteger(types.Int4, inside(x, from, to, count), true)
		}
		return 0, sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", problem)
	})
}
