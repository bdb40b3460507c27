package functions

import (
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// These stand behind syntax, and cannot be called by name. The caller converts
// the arguments and gives the call its type.
var (
	// BuildRow is ROW(fields).
	BuildRow = rowwise("row", kinds(types.Unknown), record, func(c *Call, row int) ([]byte, error) {
		return argumentItems(c.scratch(), c, row), nil
	}).variadic().seeingNulls().infallible()

	// SelectField takes a row and the position of a field, from 0.
	SelectField = setting("field", kinds(types.Row, types.Int4), anyElement, func(c *Call, row int) error {
		c.Out.SetItem(row, types.SkipItems(c.Args[0].Bytes(row), int(c.Args[1].Words[row])))
		return nil
	}).infallible()

	// RowIsNull holds for NULL, and for a row of which every field is NULL.
	RowIsNull = everyField("row_is_null", true)

	// RowIsNotNull holds for a row of which no field is NULL.
	RowIsNotNull = everyField("row_is_not_null", false)

	// BuildArray is ARRAY[elements].
	BuildArray = rowwise("array", kinds(anyElement), array, func(c *Call, row int) (types.ArrayValue, error) {
		return types.ListOf(argumentItems(nil, c, row), len(c.Args)), nil
	}).variadic().seeingNulls().infallible()

	// StackArrays is ARRAY[arrays].
	StackArrays = rowwise("array", kinds(types.Array), array, func(c *Call, row int) (types.ArrayValue, error) {
		return stack(len(c.Args), func(i int) types.ArrayValue { return arrayOrEmpty(c.Args[i], row) },
			"multidimensional arrays must have array expressions with matching dimensions")
	}).variadic().seeingNulls()

	// Subscript takes an array and one subscript for each dimension.
	Subscript = setting("subscript", kinds(types.Array, types.Int4), anyElement, subscript).variadic().infallible()

	// Slice takes an array, and the first and last subscript of its leading dimensions.
	Slice = rowwise("slice", kinds(types.Array, types.Int4), array, func(c *Call, row int) (types.ArrayValue, error) {
		var bounds []int
		for _, bound := range c.Args[1:] {
			bounds = append(bounds, int(bound.Words[row]))
		}
		return slice(array.get(c.Args[0], row), bounds...), nil
	}).variadic().infallible()
)

// setting is rowwise for a function that sets its result itself.
func setting(name string, args []types.Kind, result types.Kind, set func(c *Call, row int) error) *Function {
	return rowwise(name, args, sqlType[struct{}]{kind: result, set: func(*types.Vector, int, struct{}) error { return nil }},
		func(c *Call, row int) (struct{}, error) { return struct{}{}, set(c, row) })
}

func argumentItems(dst []byte, c *Call, row int) []byte {
	for _, arg := range c.Args {
		dst = types.AppendItem(dst, arg, row)
	}
	return dst
}

func everyField(name string, null bool) *Function {
	return rowwise(name, kinds(types.Row), boolean, func(c *Call, row int) (bool, error) {
		if c.Args[0].IsNull(row) {
			return null, nil
		}
		for rest := c.Args[0].Bytes(row); len(rest) > 0; {
			var item []byte
			if item, rest = types.CutItem(rest); string(item) == types.NullItem != null {
				return false, nil
			}
		}
		return true, nil
	}).seeingNulls().infallible()
}

func arrayOrEmpty(v *types.Vector, row int) types.ArrayValue {
	if v.IsNull(row) {
		return types.ArrayValue{}
	}
	return array.get(v, row)
}

// stack makes arrays of the same dimensions the layers of one with a further dimension.
func stack(count int, layer func(i int) types.ArrayValue, mismatch string) (result types.ArrayValue, _ error) {
	first := layer(0)
	for i := range count {
		next := layer(i)
		if !slices.Equal(next.Dimensions, first.Dimensions) {
			return result, sqlerr.New(sqlerr.ArraySubscriptError, "%s", mismatch)
		}
		result.Items = append(result.Items, next.Items...)
	}
	if first.Len() > 0 {
		result.Dimensions = append([]types.Dimension{{Lower: 1, Length: count}}, first.Dimensions...)
	}
	return result, nil
}

func subscript(c *Call, row int) error {
	a := types.DecodeArrayInto(c.dimension[:0], c.Args[0].Bytes(row))
	position, inside := positionOf(a, c.Args[1:], row)
	if inside {
		c.Out.SetItem(row, types.SkipItems(a.Items, position))
	}
	return nullIf(!inside)
}

// positionOf returns the place among a's items of the one with the given subscripts, if it has one.
func positionOf(a types.ArrayValue, subscripts []*types.Vector, row int) (position int, inside bool) {
	if len(a.Dimensions) != len(subscripts) {
		return 0, false
	}
	for i, dimension := range a.Dimensions {
		offset := int(subscripts[i].Words[row]) - dimension.Lower
		if offset < 0 || offset >= dimension.Length {
			return 0, false
		}
		position = position*dimension.Length + offset
	}
	return position, true
}

// slice takes pairs of subscripts, and gives an array that is subscripted from 1.
func slice(a types.ArrayValue, bounds ...int) (result types.ArrayValue) {
	if len(bounds) > 2*len(a.Dimensions) {
		return result
	}
	skipped := make([]int, len(a.Dimensions))
	for i, dimension := range a.Dimensions {
		first, last := dimension.Lower, dimension.Upper()
		if 2*i < len(bounds) {
			first, last = max(first, bounds[2*i]), min(last, bounds[2*i+1])
		}
		skipped[i] = first - dimension.Lower
		result.Dimensions = append(result.Dimensions, types.Dimension{Lower: 1, Length: max(last-first+1, 0)})
	}
	var item []byte
	for position := 0; len(a.Items) > 0; position++ {
		item, a.Items = types.CutItem(a.Items)
		inside := true
		for i, rest := len(a.Dimensions)-1, position; i >= 0; i, rest = i-1, rest/a.Dimensions[i].Length {
			offset := rest%a.Dimensions[i].Length - skipped[i]
			inside = inside && offset >= 0 && offset < result.Dimensions[i].Length
		}
		if inside {
			result.Items = append(result.Items, item...)
		}
	}
	return result
}
