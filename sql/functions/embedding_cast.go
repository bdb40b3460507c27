package functions

import (
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// castEmbedding converts between a vector and an array of numbers, in either direction.
func castEmbedding(from, to types.Type, context CastContext) (*Function, bool) {
	element := max(from.Element().Kind, to.Element().Kind)
	switch {
	case element != types.Int4 && element != types.Numeric && !element.IsFloat():
		return nil, false
	case context == Implicit && to.Element().Kind != types.Float4:
		return nil, false
	}
	return makeOnce(recipe{origin: partsCast, from: from, to: to}, func() *Function {
		var f *Function
		if to.Kind == types.Embedding {
			f = contextual1(to.Kind.ShortName(), array, embedding, func(c *Call, a types.ArrayValue) (types.Floats, error) {
				return narrowElements(c.scratch(), a, from.Element())
			})
		} else {
			widen, _ := Cast(types.Of(types.Float4), to.Element(), Assignment)
			f = contextual1(to.Kind.ShortName(), embedding, array, func(c *Call, v types.Floats) (types.ArrayValue, error) {
				elements, err := convertAll(c.Env, widen, v.Elements(), to.Element())
				return types.ListOf(elements.Items(), v.Len()), err
			})
			f.Infallible = widen == nil || widen.Infallible
		}
		f.explainFailures(func(args []string) string { return "CAST(" + args[0] + " AS " + to.String() + ")" })
		return f
	}), true
}

// narrowElements rounds to real. What is too large becomes infinite, and fails when it is stored.
func narrowElements(result types.Floats, a types.ArrayValue, element types.Type) (types.Floats, error) {
	elements := a.Elements(element)
	switch {
	case len(a.Dimensions) > 1:
		return nil, sqlerr.New(sqlerr.DataException, "array must be 1-D")
	case elements.MayHaveNulls():
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "array must not contain nulls")
	}
	for i, word := range elements.Words {
		value := math.Float64frombits(uint64(word))
		switch element.Kind {
		case types.Int4:
			value = float64(word)
		case types.Numeric:
			var err error
			if value, err = numeric.get(elements, i).Float(types.Float4); err != nil {
				return nil, err
			}
		}
		result = result.Append(float32(value))
	}
	return result, nil
}
