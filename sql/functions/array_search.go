package functions

import (
	"bytes"
	"iter"
	"sort"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// arraySearchFunctions compare elements by their keys.
func arraySearchFunctions() []*Function {
	sets := func(symbol string, within int, all bool) *Function {
		return rowwise(symbol, kinds(types.Array, types.Array), boolean, func(c *Call, row int) (bool, error) {
			return holdsElements(elementsOf(c.Args[within], row), elementsOf(c.Args[1-within], row), all), nil
		}).infallible()
	}
	searching := kinds(anyCompatibleArray, anyCompatible)
	family := []*Function{
		sets("@>", 0, true), sets("<@", 1, true), sets("&&", 0, false),
		rowwise("array_position", searching, integer, firstPosition).seeingNulls(),
		rowwise("array_position", append(searching, types.Int4), integer, firstPosition).seeingNulls(),
		rowwise("array_positions", searching, int4s, allPositions).seeingNulls(),
		rowwise("array_remove", searching, compatibleArray, replaceElements).seeingNulls(),
		rowwise("array_replace", append(searching, anyCompatible), compatibleArray, replaceElements).seeingNulls().infallible(),
	}
	for _, f := range family {
		f.comparing(byEquality)
	}
	return append(family, rowwise("width_bucket", kinds(anyCompatible, anyCompatibleArray), integer, bucketAmong).comparing(byOrder))
}

// elementKeys is true for the key of each value but NULL.
func elementKeys(elements *types.Vector) map[string]bool {
	keys := make(map[string]bool, elements.Len())
	var key []byte
	for i := range elements.Len() {
		key = types.AppendKey(key[:0], elements, i)
		keys[string(key)] = !elements.IsNull(i)
	}
	return keys
}

// holdsElements reports whether all of the wanted values, or any, are among the held ones.
func holdsElements(held, wanted *types.Vector, all bool) bool {
	keys := elementKeys(held)
	var key []byte
	for i := range wanted.Len() {
		if key = types.AppendKey(key[:0], wanted, i); keys[string(key)] != all {
			return !all
		}
	}
	return all
}

// matching yields each element's item, and whether it is not distinct from the second argument.
func matching(c *Call, row int) iter.Seq2[[]byte, bool] {
	return func(yield func([]byte, bool) bool) {
		elements, wanted := elementsOf(c.Args[0], row), keyOf(c.Args[1], row)
		var key, item []byte
		for i, rest := 0, arrayOrEmpty(c.Args[0], row).Items; i < elements.Len(); i++ {
			item, rest = types.CutItem(rest)
			if key = types.AppendKey(key[:0], elements, i); !yield(item, bytes.Equal(key, wanted)) {
				return
			}
		}
	}
}

func positionsOf(c *Call, row int) (positions []int64, _ error) {
	a := arrayOrEmpty(c.Args[0], row)
	switch {
	case len(a.Dimensions) > 1:
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "searching for elements in multidimensional arrays is not supported")
	case a.Len() == 0:
		return nil, nullIf(c.Args[0].IsNull(row))
	}
	next := int64(a.Dimensions[0].Lower)
	for _, matches := range matching(c, row) {
		if matches {
			positions = append(positions, next)
		}
		next++
	}
	return positions, nil
}

func firstPosition(c *Call, row int) (int64, error) {
	positions, err := positionsOf(c, row)
	if err != nil {
		return 0, err
	}
	hasStart := len(c.Args) > 2
	// PostgreSQL looks at the start only if there could be a match.
	possible := len(positions) > 0 || !c.Args[1].IsNull(row) && array.get(c.Args[0], row).Len() > 0
	if hasStart && c.Args[2].IsNull(row) && possible {
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	for _, position := range positions {
		if !hasStart || position >= c.Args[2].Words[row] {
			return position, nil
		}
	}
	return 0, errNull
}

func allPositions(c *Call, row int) (types.ArrayValue, error) {
	positions, err := positionsOf(c, row)
	var items []byte
	for _, position := range positions {
		items = types.AppendWordItem(items, position)
	}
	return types.ListOf(items, len(positions)), err
}

// replaceElements removes those that match, unless a third argument replaces them.
func replaceElements(c *Call, row int) (types.ArrayValue, error) {
	result, removes := arrayOrEmpty(c.Args[0], row), len(c.Args) == 2
	if removes && len(result.Dimensions) > 1 {
		return result, sqlerr.New(sqlerr.FeatureNotSupported, "removing elements from multidimensional arrays is not supported")
	}
	result.Items = nil
	for item, matches := range matching(c, row) {
		switch {
		case !matches:
			result.Items = append(result.Items, item...)
		case removes:
			result.Dimensions[0].Length--
		default:
			result.Items = types.AppendItem(result.Items, c.Args[2], row)
		}
	}
	return result, nullIf(c.Args[0].IsNull(row))
}

func bucketAmong(c *Call, row int) (int64, error) {
	thresholds, key := elementsOf(c.Args[1], row), keyOf(c.Args[0], row)
	switch {
	case len(array.get(c.Args[1], row).Dimensions) > 1:
		return 0, subscriptError("thresholds must be one-dimensional array")
	case thresholds.MayHaveNulls():
		return 0, sqlerr.New(sqlerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
	}
	return int64(sort.Search(thresholds.Len(), func(i int) bool { return bytes.Compare(key, keyOf(thresholds, i)) < 0 })), nil
}
