package functions

import (
	"bytes"
	"slices"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// relation writes, for each row, whether a stands in some relation to b, xor negate.
type relation func(c *Call, a, b *types.Vector, negate int64)

// ordering is all that the six comparison operators need to know of two kinds.
type ordering struct{ equal, less relation }

func orderingOf(left, right types.Kind) ordering {
	switch {
	case left.IsFloat():
		return ordering{equalFloats, lessFloats}
	case left == types.Numeric:
		return ordering{equal: decimalsGive(0), less: decimalsGive(-1)}
	case left == types.Interval:
		return orderingBy(interval, types.Span.Cmp)
	case left == types.Char:
		return orderingBy(bpchar, bytes.Compare)
	case left == types.JSONB, left == types.Array, left == types.Row, left == types.Embedding:
		return orderingBy(sqlType[[]byte]{get: keyOf}, bytes.Compare)
	case left.IsBytes():
		return ordering{equalBytes, orderingBy(text, bytes.Compare).less}
	case left != right && !left.IsInteger():
		return ordering{acrossDatetimes(equalWords), acrossDatetimes(lessWords)}
	}
	return ordering{equalWords, lessWords}
}

func keyOf(v *types.Vector, row int) []byte { return types.AppendKey(nil, v, row) }

func comparisonOperators() []*Function {
	var family []*Function
	for _, group := range [][]types.Kind{
		{types.Bool}, {types.Numeric}, {types.Text, types.Name}, {types.Bytea}, {types.Interval}, {types.OID}, {types.Byte},
		{types.Char}, {types.Bit}, {types.Varbit}, {types.Time}, {types.UUID}, {types.JSONB}, {types.Enum}, {types.Array}, {types.Row}, {types.Embedding},
		{types.Int2, types.Int4, types.Int8},
		{types.Float4, types.Float8},
		{types.Date, types.Timestamp, types.TimestampTZ},
	} {
		for _, left := range group {
			for _, right := range group {
				family = append(family, comparisons(left, right)...)
			}
		}
	}
	// These have no order.
	return slices.Concat(family, comparisons(types.XID, types.XID)[:2], comparisons(types.ACLItem, types.ACLItem)[:1])
}

func comparisons(left, right types.Kind) []*Function {
	operator := func(symbol string, holds relation, first int, negate int64) *Function {
		f := &Function{Name: symbol, Args: kinds(left, right), Result: types.Bool, Infallible: true,
			Kernel: func(c *Call) { holds(c, c.Args[first], c.Args[1-first], negate) }}
		switch {
		case left != right:
			return f.zonedIf(left, right)
		case symbol == "=" || symbol == "<>":
			return f.comparing(byEquality)
		}
		return f.comparing(byOrder)
	}
	order := orderingOf(left, right)
	return []*Function{
		operator("=", order.equal, 0, 0),
		operator("<>", order.equal, 0, 1),
		operator("<", order.less, 0, 0),
		operator(">=", order.less, 0, 1),
		operator(">", order.less, 1, 0),
		operator("<=", order.less, 1, 1),
	}
}

// The loops are spelled out because Go would not inline a test passed to them.

func equalWords(c *Call, a, b *types.Vector, negate int64) {
	out := c.Out.Words
	x, y := a.Words[:len(out)], b.Words[:len(out)]
	if c.Dense() {
		for i := range out {
			out[i] = bit(x[i] == y[i]) ^ negate
		}
		return
	}
	for _, i := range c.Rows {
		out[i] = bit(x[i] == y[i]) ^ negate
	}
}

func lessWords(c *Call, a, b *types.Vector, negate int64) {
	out := c.Out.Words
	x, y := a.Words[:len(out)], b.Words[:len(out)]
	if c.Dense() {
		for i := range out {
			out[i] = bit(x[i] < y[i]) ^ negate
		}
		return
	}
	for _, i := range c.Rows {
		out[i] = bit(x[i] < y[i]) ^ negate
	}
}

// floatLess takes NaN to equal itself and to be greater than all else.
func floatLess(x, y float64) int64 { return (bit(x >= y) ^ 1) & bit(!isNaN(x)) }

func equalFloats(c *Call, a, b *types.Vector, negate int64) {
	out, x, y := c.Out.Words, a.Floats(), b.Floats()
	for _, i := range c.Rows {
		out[i] = (bit(x[i] == y[i]) | bit(isNaN(x[i]))&bit(isNaN(y[i]))) ^ negate
	}
}

func lessFloats(c *Call, a, b *types.Vector, negate int64) {
	out := c.Out.Words
	x, y := a.Floats()[:len(out)], b.Floats()[:len(out)]
	if c.Dense() {
		for i := range out {
			out[i] = floatLess(x[i], y[i]) ^ negate
		}
		return
	}
	for _, i := range c.Rows {
		out[i] = floatLess(x[i], y[i]) ^ negate
	}
}

func equalBytes(c *Call, a, b *types.Vector, negate int64) {
	for _, row := range c.Rows {
		c.Out.Words[row] = bit(bytes.Equal(a.Bytes(int(row)), b.Bytes(int(row)))) ^ negate
	}
}

func orderingBy[T any](t sqlType[T], compare func(a, b T) int) ordering {
	gives := func(sign int) relation {
		return func(c *Call, a, b *types.Vector, negate int64) {
			for _, row := range c.Rows {
				c.Out.Words[row] = bit(compare(t.get(a, int(row)), t.get(b, int(row))) == sign) ^ negate
			}
		}
	}
	return ordering{equal: gives(0), less: gives(-1)}
}

// acrossDatetimes converts the operand of the lesser kind to the other's. Unlike
// a cast it cannot fail: a date past all timestamps lands just below infinity.
func acrossDatetimes(holds relation) relation {
	return func(c *Call, a, b *types.Vector, negate int64) {
		lesser, zone := &a, time.UTC
		if b.Type.Kind < a.Type.Kind {
			lesser = &b
		}
		if max(a.Type.Kind, b.Type.Kind) == types.TimestampTZ {
			zone = c.Env.Zone
		}
		for _, row := range c.Rows {
			c.Out.Words[row] = comparableInstant((*lesser).Words[row], (*lesser).Type.Kind, zone)
		}
		*lesser = c.Out
		holds(c, a, b, negate)
	}
}

func comparableInstant(word int64, kind types.Kind, zone *time.Location) int64 {
	if !types.IsFinite(word) {
		return word
	}
	if kind == types.Date {
		var near bool
		if word, near = types.JoinTimestamp(word, 0); !near {
			return types.Infinity - 1
		}
	}
	return types.FromLocal(word, zone)
}

// extremes tells, for greatest and least, whether to keep the greater value.
// Their arguments are converted to a common kind, as those of COALESCE are.
var extremes = map[string]bool{"greatest": true, "least": false}

func extremeFunctions() []*Function {
	var family []*Function
	for name, greater := range extremes {
		for kind := types.Bool; kind.Valid(); kind++ {
			if !types.Of(kind).Comparable() || kind > types.Byte && kind != types.Embedding {
				continue
			}
			declared := kind
			if kind == types.Array {
				declared = anyCompatibleArray
			}
			family = append(family, &Function{Name: name, Args: kinds(declared), Variadic: true, Result: declared, compares: byOrder,
				SeesNulls: true, Infallible: true, Kernel: extremeKernel(orderingOf(kind, kind).less, greater)})
		}
	}
	return family
}

// extremeKernel skips NULLs, and keeps the first of equal values.
func extremeKernel(less relation, greater bool) func(*Call) {
	return func(c *Call) {
		one := &Call{Out: c.Out}
		for i, row := range c.Rows {
			one.Rows = c.Rows[i : i+1]
			best := c.Args[0]
			for _, next := range c.Args[1:] {
				switch {
				case next.IsNull(int(row)):
					continue
				case best.IsNull(int(row)):
					c.Out.Words[row] = 1
				case greater:
					less(one, best, next, 0)
				default:
					less(one, next, best, 0)
				}
				if c.Out.Words[row] == 1 {
					best = next
				}
			}
			c.Out.SetFrom(int(row), best, int(row))
		}
	}
}
