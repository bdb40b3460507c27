package functions

import (
	"math"

	"github.com/freshet-db/freshet/sql/types"
)

// These are the dense loops of numeric. They doubt any value that is not a small
// decimal, and any result that a modifier would round.

// widenIntegers casts integers to numeric.
func widenIntegers(out, integers, _ *types.Vector) bool {
	out.ReserveSmallDecimals()
	for row, n := range integers.Words[:out.Len()] {
		out.PutSmallDecimal(row, n, 0)
	}
	return !out.Type.Limited
}

func multiplySmallDecimals(out, a, b *types.Vector) bool {
	out.ReserveSmallDecimals()
	for row := range out.Words {
		x, scaleX, smallX := a.SmallDecimal(row)
		y, scaleY, smallY := b.SmallDecimal(row)
		product, fits := types.MulInt64(x, y)
		if !smallX || !smallY || !fits || scaleX+scaleY > types.MaxSmallScale {
			return false
		}
		out.PutSmallDecimal(row, product, scaleX+scaleY)
	}
	return !out.Type.Limited
}

// addSmallDecimals computes a + sign*b.
func addSmallDecimals(sign int64) func(out, a, b *types.Vector) bool {
	return func(out, a, b *types.Vector) bool {
		out.ReserveSmallDecimals()
		for row := range out.Words {
			x, scaleX, smallX := a.SmallDecimal(row)
			y, scaleY, smallY := b.SmallDecimal(row)
			y, negated := types.MulInt64(y, sign)
			for ; scaleX < scaleY && smallX; scaleX++ {
				x, smallX = types.MulInt64(x, 10)
			}
			for ; scaleY < scaleX && smallY; scaleY++ {
				y, smallY = types.MulInt64(y, 10)
			}
			sum, fits := types.AddInt64(x, y)
			if !smallX || !smallY || !negated || !fits {
				return false
			}
			out.PutSmallDecimal(row, sum, scaleX)
		}
		return !out.Type.Limited
	}
}

// decimalsGive is the relation that holds where comparing two numerics gives a sign.
func decimalsGive(sign int) relation {
	return func(c *Call, a, b *types.Vector, negate int64) {
		for _, row := range c.Rows {
			x, scaleX, smallX := a.SmallDecimal(int(row))
			y, scaleY, smallY := b.SmallDecimal(int(row))
			if scaleX != scaleY && smallX && smallY {
				x, smallX = rescale(x, scaleY-scaleX)
				y, smallY = rescale(y, scaleX-scaleY)
			}
			order := int(bit(x > y) - bit(x < y))
			if !smallX || !smallY {
				order = numeric.get(a, int(row)).Cmp(numeric.get(b, int(row)))
			}
			c.Out.Words[row] = bit(order == sign) ^ negate
		}
	}
}

// rescale appends so many zeros, if that is above 0. It may doubt a result that would fit.
func rescale(coefficient int64, zeros int32) (_ int64, fits bool) {
	const most = math.MaxInt64 / 10
	for fits = true; zeros > 0 && fits; zeros-- {
		coefficient, fits = coefficient*10, -most <= coefficient && coefficient <= most
	}
	return coefficient, fits
}
