package functions

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// ReturnsSet reports whether the functions with this name have Generate.
func ReturnsSet(name string) bool {
	return slices.ContainsFunc(overloads[name], func(f *Function) bool { return f.Generate != nil })
}

// generating makes a set-returning function from one that emits the values for a
// row. It stops once emit is false.
func generating[R any](name string, args []types.Kind, result sqlType[R], each func(c *Call, row int, emit func(R) bool) error) *Function {
	return &Function{Name: name, Args: args, Result: result.kind, Generate: func(c *Call, row int32, more func() bool) error {
		var failure error
		err := each(c, int(row), func(value R) bool {
			last := c.Out.Len()
			c.Out.AppendWord(0)
			if err := result.set(c.Out, last, value); errors.Is(err, errNull) {
				c.Out.SetNull(last)
			} else if failure = err; err != nil {
				c.Out.Truncate(last)
				return false
			}
			return more()
		})
		if err != nil {
			return err
		}
		return failure
	}}
}

// itemOf is a value of the given kind, which may be NULL, as an item.
func itemOf(kind types.Kind) sqlType[[]byte] {
	return sqlType[[]byte]{kind: kind, set: func(v *types.Vector, row int, item []byte) error { v.SetItem(row, item); return nil }}
}

func emitItems(items []byte, emit func([]byte) bool) {
	for len(items) > 0 {
		var item []byte
		if item, items = types.CutItem(items); !emit(item) {
			return
		}
	}
}

var errZeroStep = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")

func seriesFunctions() []*Function {
	const name = "generate_series"
	family := []*Function{
		generating("unnest", kinds(types.Array), itemOf(anyElement), func(c *Call, row int, emit func([]byte) bool) error {
			emitItems(array.get(c.Args[0], row).Items, emit)
			return nil
		}).infallible(),
		generating("generate_subscripts", kinds(types.Array, types.Int4), integer, subscripts).infallible(),
		generating("generate_subscripts", kinds(types.Array, types.Int4, types.Bool), integer, subscripts).infallible(),
	}
	for count := 2; count <= 3; count++ {
		family = append(family,
			generating(name, slices.Repeat(kinds(types.Int4), count), integer, integerSeries),
			generating(name, slices.Repeat(kinds(types.Int8), count), bigint, integerSeries),
			generating(name, slices.Repeat(kinds(types.Numeric), count), numeric, numericSeries))
	}
	for _, t := range timestamps {
		family = append(family, generating(name, kinds(t.kind, t.kind, types.Interval), t, timestampSeries).zonedIf(t.kind))
	}
	return family
}

func subscripts(c *Call, row int, emit func(int64) bool) error {
	dimensions, axis := array.get(c.Args[0], row).Dimensions, c.Args[1].Words[row]
	if axis < 1 || axis > int64(len(dimensions)) {
		return nil
	}
	first, last := int64(dimensions[axis-1].Lower), int64(dimensions[axis-1].Upper())
	if len(c.Args) > 2 && boolean.get(c.Args[2], row) {
		return countFrom(last, first, -1, emit)
	}
	return countFrom(first, last, 1, emit)
}

func integerSeries(c *Call, row int, emit func(int64) bool) error {
	step := int64(1)
	if len(c.Args) > 2 {
		step = c.Args[2].Words[row]
	}
	return countFrom(c.Args[0].Words[row], c.Args[1].Words[row], step, emit)
}

func countFrom(next, last, step int64, emit func(int64) bool) error {
	if step == 0 {
		return errZeroStep
	}
	for fits := true; fits && (next == last || next < last == (step > 0)) && emit(next); {
		next, fits = types.AddInt64(next, step)
	}
	return nil
}

func numericSeries(c *Call, row int, emit func(types.Decimal) bool) error {
	values := [...]types.Decimal{2: whole(1)}
	for i, arg := range c.Args {
		what := [...]string{"start value", "stop value", "step size"}[i]
		switch values[i] = numeric.get(arg, row); values[i].Form {
		case types.Finite:
		case types.NaN:
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", what)
		default:
			return sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", what)
		}
	}
	next, last, step := values[0], values[1], values[2]
	if step.Sign() == 0 {
		return errZeroStep
	}
	for next.Cmp(last) != step.Sign() && emit(next) {
		next = next.Add(step)
	}
	return nil
}

func timestampSeries(c *Call, row int, emit func(int64) bool) error {
	next, last, step := c.Args[0].Words[row], c.Args[1].Words[row], interval.get(c.Args[2], row)
	sign := step.Cmp(types.Span{})
	if sign == 0 {
		return errZeroStep
	}
	for next == last || next < last == (sign > 0) {
		following, err := addSpan(next, step, 1, c.zoneFor(c.Args[0].Type.Kind))
		switch {
		case err != nil:
			return err
		case following == next:
			return sqlerr.New(sqlerr.InvalidParameterValue, "the series would never end, because its step does not move it")
		case !emit(next):
			return nil
		}
		next = following
	}
	return nil
}
