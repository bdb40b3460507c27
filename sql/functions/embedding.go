package functions

import (
	"bytes"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/functions/distance"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// embedding is pgvector's type vector.
var embedding = sqlType[types.Floats]{
	types.Embedding,
	func(v *types.Vector, row int) types.Floats { return v.Bytes(row) },
	(*types.Vector).SetEmbedding,
}

func embeddingFunctions() []*Function {
	return []*Function{
		measuring("<->", distance.Euclidean.Between),
		measuring("l2_distance", distance.Euclidean.Between),
		measuring("<#>", distance.NegatedProduct.Between),
		measuring("inner_product", func(a, b []byte) float64 { return float64(distance.Dot(a, b)) }),
		measuring("<=>", distance.Cosine),
		measuring("cosine_distance", distance.Cosine),
		measuring("<+>", distance.Taxicab.Between),
		measuring("l1_distance", distance.Taxicab.Between),
		elementwise("+", func(x, y float32) (float32, bool) { return x + y, false }),
		elementwise("-", func(x, y float32) (float32, bool) { return x - y, false }),
		elementwise("*", func(x, y float32) (float32, bool) { return x * y, x*y == 0 && x != 0 && y != 0 }),
		contextual2("||", embedding, embedding, embedding, func(c *Call, a, b types.Floats) (types.Floats, error) {
			return append(append(c.scratch(), a...), b...), nil
		}),
		total1("vector_dims", embedding, integer, func(v types.Floats) int64 { return int64(v.Len()) }),
		total1("vector_norm", embedding, float8, euclideanNorm),
		contextual1("l2_normalize", embedding, embedding, unitVector).infallible(),
		partial3("subvector", embedding, integer, integer, embedding, subvector),
		total1("binary_quantize", embedding, sqlType[[]byte]{kind: types.Bit, set: varbit.set}, positiveBits),
	}
}

// IsOfVectors reports whether a function or operator with this name is one of pgvector's.
func IsOfVectors(name string) bool {
	return slices.ContainsFunc(overloads[name], func(f *Function) bool { return slices.Contains(f.Args, types.Embedding) })
}

func errDifferentDimensions(one, other int) error {
	return sqlerr.New(sqlerr.DataException, "different vector dimensions %d and %d", one, other)
}

func checkSameDimensions(a, b types.Floats) error {
	if len(a) != len(b) {
		return errDifferentDimensions(a.Len(), b.Len())
	}
	return nil
}

func measuring(name string, measure func(a, b []byte) float64) *Function {
	return partial2(name, embedding, embedding, float8, func(a, b types.Floats) (float64, error) {
		if err := checkSameDimensions(a, b); err != nil {
			return 0, err
		}
		if result := measure(a, b); !isNaN(result) {
			return result, nil
		}
		// Processors differ in the bits of a NaN that they compute.
		return math.NaN(), nil
	})
}

func elementwise(symbol string, combine func(x, y float32) (result float32, underflows bool)) *Function {
	return contextual2(symbol, embedding, embedding, embedding, func(c *Call, a, b types.Floats) (types.Floats, error) {
		if err := checkSameDimensions(a, b); err != nil {
			return nil, err
		}
		result := types.Floats(c.scratch())
		for i := range a.Len() {
			element, underflows := combine(a.At(i), b.At(i))
			switch {
			case math.IsInf(float64(element), 0):
				return nil, errFloatOverflow
			case underflows:
				return nil, errFloatUnderflow
			}
			result = result.Append(element)
		}
		return result, nil
	})
}

func euclideanNorm(v types.Floats) float64 {
	var sum float64
	for i := range v.Len() {
		// The square is exact, so it does not matter whether it is fused with the addition.
		sum += float64(v.At(i)) * float64(v.At(i))
	}
	return math.Sqrt(sum)
}

func unitVector(c *Call, v types.Floats) (types.Floats, error) {
	norm := euclideanNorm(v)
	if norm == 0 {
		return make(types.Floats, len(v)), nil
	}
	result := types.Floats(c.scratch())
	for i := range v.Len() {
		result = result.Append(float32(float64(v.At(i)) / norm))
	}
	return result, nil
}

// subvector counts as substring does. An empty result fails when it is stored.
func subvector(v types.Floats, start, count int64) (types.Floats, error) {
	first, end := max(start-1, 0), min(start-1+count, int64(v.Len()))
	if first >= end {
		return nil, nil
	}
	return v.Slice(int(first), int(end)), nil
}

func positiveBits(v types.Floats) []byte {
	digits := bytes.Repeat([]byte{'0'}, v.Len())
	for i := range digits {
		digits[i] += byte(bit(v.At(i) > 0))
	}
	return digits
}
