package functions

import (
	"math"
	"math/big"

	"github.com/freshet-db/freshet/sql/types"
)

// The sum or average of vectors is that of each dimension's elements, which is exact
// until it is rounded and so does not depend on their order. For a group, a plan takes
// the vectors apart with VectorElements, aggregates each dimension, and folds the results
// and their counts, in order of dimension, with JoinSums or JoinAverages. For a window's
// frame, it folds the vectors with SumVectors or AverageVectors.
var (
	VectorElements = generating("vector_elements", kinds(types.Embedding), float4, emitElements).infallible()
	JoinSums       = joiningDimensions("vector_of_sums", types.Float4, errDifferentDimensions)
	JoinAverages   = joiningDimensions("vector_of_averages", types.Float8, errAverageDimensions)
	SumVectors     = foldingDimensions("vector_sum", errDifferentDimensions, func(sum *big.Float, _ int) float32 {
		rounded, _ := sum.Float32()
		return rounded
	})
	AverageVectors = foldingDimensions("vector_average", errAverageDimensions, func(sum *big.Float, count int) float32 {
		rounded, _ := sum.Float64()
		return float32(rounded / float64(count))
	})
)

func errAverageDimensions(one, other int) error {
	return types.Of(types.Embedding).WithModifier(int32(one)).CheckDimensions(other)
}

func emitElements(c *Call, row int, emit func(float64) bool) error {
	v := embedding.get(c.Args[0], row)
	for i := range v.Len() {
		if !emit(float64(v.At(i))) {
			break
		}
	}
	return nil
}

func joiningDimensions(name string, kind types.Kind, mismatch func(one, other int) error) *Function {
	return folding(name, kinds(kind, types.Int8), embedding, func(c *Call, dimensions int) (types.Floats, error) {
		result, counts := types.Floats(c.scratch()), c.Args[1].Words
		for i, element := range c.Args[0].Floats() {
			if counts[i] != counts[0] {
				return nil, mismatch(dimensions, i)
			}
			result = result.Append(float32(element))
		}
		return result, nil
	})
}

func foldingDimensions(name string, mismatch func(one, other int) error, finish func(sum *big.Float, count int) float32) *Function {
	// This many bits span the range of a real, with room for the carries of any number of rows.
	const exactBits = 277 + 64
	return folding(name, kinds(types.Embedding), embedding, func(c *Call, rows int) (types.Floats, error) {
		var vectors []types.Floats
		for row := range rows {
			if c.Args[0].IsNull(row) {
				continue
			}
			v := embedding.get(c.Args[0], row)
			if vectors = append(vectors, v); v.Len() != vectors[0].Len() {
				return nil, mismatch(vectors[0].Len(), v.Len())
			}
		}
		if len(vectors) == 0 {
			return nil, errNull
		}
		result, sum, term := types.Floats(c.scratch()), new(big.Float).SetPrec(exactBits), new(big.Float)
		for i := range vectors[0].Len() {
			sum.SetFloat64(float64(vectors[0].At(i)))
			for _, v := range vectors[1:] {
				sum.Add(sum, term.SetFloat64(float64(v.At(i))))
			}
			element := finish(sum, len(vectors))
			if math.IsInf(float64(element), 0) {
				return nil, errFloatOverflow
			}
			result = result.Append(element)
		}
		return result, nil
	})
}
