package functions

import (
	"bytes"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	compatibleArray = arrayType(anyCompatibleArray)
	texts, int4s    = arrayType(textArray), arrayType(integerArray)
)

// elementsOf returns those of an array, and none for NULL.
func elementsOf(v *types.Vector, row int) *types.Vector {
	return arrayOrEmpty(v, row).Elements(v.Type.Element())
}

func subscriptError(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ArraySubscriptError, format, args...)
}

func arrayFunctions() []*Function {
	measure := func(name string, of func(types.Dimension) int) *Function {
		return partial2(name, array, integer, integer, func(a types.ArrayValue, axis int64) (int64, error) {
			if axis < 1 || axis > int64(len(a.Dimensions)) {
				return 0, errNull
			}
			return int64(of(a.Dimensions[axis-1])), nil
		}).infallible()
	}
	growing := []*Function{
		rowwise("array_append", kinds(anyCompatibleArray, anyCompatible), compatibleArray, func(c *Call, row int) (types.ArrayValue, error) {
			a := arrayOrEmpty(c.Args[0], row)
			return lengthened(a, types.AppendItem(slices.Clone(a.Items), c.Args[1], row), 0)
		}).seeingNulls(),
		rowwise("array_prepend", kinds(anyCompatible, anyCompatibleArray), compatibleArray, func(c *Call, row int) (types.ArrayValue, error) {
			a := arrayOrEmpty(c.Args[1], row)
			return lengthened(a, append(types.AppendItem(nil, c.Args[0], row), a.Items...), -1)
		}).seeingNulls(),
		rowwise("array_cat", kinds(anyCompatibleArray, anyCompatibleArray), compatibleArray, func(c *Call, row int) (types.ArrayValue, error) {
			if c.Args[0].IsNull(row) && c.Args[1].IsNull(row) {
				return types.ArrayValue{}, errNull
			}
			return concatenateArrays(arrayOrEmpty(c.Args[0], row), arrayOrEmpty(c.Args[1], row))
		}).seeingNulls(),
	}
	family := []*Function{
		total1("cardinality", array, integer, func(a types.ArrayValue) int64 { return int64(a.Len()) }),
		partial1("array_ndims", array, integer, func(a types.ArrayValue) (int64, error) {
			return int64(len(a.Dimensions)), nullIf(a.Len() == 0)
		}).infallible(),
		partial1("array_dims", array, text, func(a types.ArrayValue) ([]byte, error) {
			return a.AppendBounds(nil), nullIf(a.Len() == 0)
		}).infallible(),
		measure("array_length", func(d types.Dimension) int { return d.Length }),
		measure("array_lower", func(d types.Dimension) int { return d.Lower }),
		measure("array_upper", types.Dimension.Upper),
		partial2("trim_array", array, integer, array, trimArray),
		rowwise("array_fill", kinds(anyElement, integerArray), array, fillArray).seeingNulls(),
		rowwise("array_fill", kinds(anyElement, integerArray, integerArray), array, fillArray).seeingNulls(),
	}
	for _, f := range growing {
		family = append(family, f, f.named("||"))
	}
	return family
}

func nullIf(null bool) error {
	if null {
		return errNull
	}
	return nil
}

// lengthened gives a list one more item. It would be that far beyond a's bounds
// on the side of the shift, but the result keeps its lower bound.
func lengthened(a types.ArrayValue, items []byte, shift int) (types.ArrayValue, error) {
	switch {
	case len(a.Dimensions) == 0:
		return types.ListOf(items, 1), nil
	case len(a.Dimensions) > 1:
		return a, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
	case a.Dimensions[0].Lower+shift < math.MinInt32:
		return a, sqlerr.New(sqlerr.NumericValueOutOfRange, "integer out of range")
	}
	a.Dimensions[0].Length++
	a.Items = items
	return a, nil
}

func concatenateArrays(a, b types.ArrayValue) (types.ArrayValue, error) {
	result := types.ArrayValue{Items: slices.Concat(a.Items, b.Items)}
	switch x, y := a.Dimensions, b.Dimensions; {
	case len(y) == 0:
		return a, nil
	case len(x) == 0:
		return b, nil
	case slices.Equal(x[1:], y[1:]):
		result.Dimensions = x
		x[0].Length += y[0].Length
	case slices.Equal(x[1:], y):
		result.Dimensions = x
		x[0].Length++
	case slices.Equal(x, y[1:]):
		result.Dimensions = y
		y[0].Length++
	default:
		return a, subscriptError("cannot concatenate incompatible arrays").
			WithDetail("Their dimensions are %s and %s.", a.AppendBounds(nil), b.AppendBounds(nil))
	}
	return result, nil
}

func trimArray(a types.ArrayValue, count int64) (types.ArrayValue, error) {
	var outer types.Dimension
	if a.Len() > 0 {
		outer = a.Dimensions[0]
	}
	if count < 0 || count > int64(outer.Length) {
		return a, subscriptError("number of elements to trim must be between 0 and %d", outer.Length)
	}
	return slice(a, outer.Lower, outer.Upper()-int(count)), nil
}

// fillArray takes an element, the length of each dimension, and perhaps the lower bounds.
func fillArray(c *Call, row int) (result types.ArrayValue, _ error) {
	if slices.ContainsFunc(c.Args[1:], func(v *types.Vector) bool { return v.IsNull(row) }) {
		return result, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	}
	for i, arg := range c.Args[1:] {
		numbers := elementsOf(arg, row)
		switch {
		case len(array.get(arg, row).Dimensions) > 1:
			return result, errSubscriptCount
		case numbers.MayHaveNulls():
			return result, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
		case i > 0 && numbers.Len() != len(result.Dimensions):
			return result, errSubscriptCount.WithDetail("Low bound array has different size than dimensions array.")
		}
		for axis, number := range numbers.Words {
			if i == 0 {
				result.Dimensions = append(result.Dimensions, types.Dimension{Lower: 1, Length: int(number)})
			} else {
				result.Dimensions[axis].Lower = int(number)
			}
		}
		if len(result.Dimensions) > types.MaxDimensions {
			break
		}
	}
	if err := result.Validate(); err != nil {
		return result, err
	}
	item := types.AppendItem(nil, c.Args[0], row)
	if len(item)*result.Len() > maxStringBytes {
		return result, errTooLong
	}
	result.Items = bytes.Repeat(item, result.Len())
	return result, nil
}

var errSubscriptCount = subscriptError("wrong number of array subscripts")
