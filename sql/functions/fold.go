package functions

import (
	"errors"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// IsAggregate reports whether the functions with this name have Fold.
func IsAggregate(name string) bool {
	return slices.ContainsFunc(overloads[name], func(f *Function) bool { return f.Fold != nil })
}

// folding makes an aggregate from a function of a group's rows, given how many they are.
func folding[R any](name string, args []types.Kind, result sqlType[R], compute func(c *Call, count int) (R, error)) *Function {
	return &Function{Name: name, Args: args, Result: result.kind, SeesNulls: true, Fold: func(c *Call) error {
		value, err := compute(c, c.Args[0].Len())
		if err == nil {
			err = result.set(c.Out, 0, value)
		}
		if errors.Is(err, errNull) {
			c.Out.SetNull(0)
			return nil
		}
		return err
	}}
}

func listAggregates() []*Function {
	family := []*Function{
		folding("array_agg", kinds(anyNonArray), array, func(c *Call, count int) (types.ArrayValue, error) {
			return types.ListOf(c.Args[0].Items(), count), nil
		}),
		folding("array_agg", kinds(types.Array), array, stackRows),
		folding("string_agg", kinds(types.Text, types.Text), text, joinRows),
		folding("string_agg", kinds(types.Bytea, types.Bytea), bytea, joinRows),
	}
	for _, t := range documents {
		family = append(family,
			folding(t.kind.ShortName()+"_agg", kinds(anyElement), built(t), listRows).with(ZoneDependent),
			folding(t.kind.ShortName()+"_object_agg", kinds(types.Unknown, types.Unknown), built(t), pairRows).with(ZoneDependent))
	}
	return family
}

func stackRows(c *Call, count int) (types.ArrayValue, error) {
	arrays := c.Args[0]
	present := 0
	for present < count && !arrays.IsNull(present) {
		present++
	}
	errNullArray := sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
	switch {
	case present == 0:
		return types.ArrayValue{}, errNullArray
	case array.get(arrays, 0).Len() == 0:
		return types.ArrayValue{}, subscriptError("cannot accumulate empty arrays")
	}
	result, err := stack(present, func(i int) types.ArrayValue { return array.get(arrays, i) }, "cannot accumulate arrays of different dimensionality")
	if err == nil && present < count {
		err = errNullArray
	}
	return result, err
}

// joinRows skips NULLs, and puts each row's own separator before it.
func joinRows(c *Call, count int) ([]byte, error) {
	result, found := c.scratch(), false
	for row := range count {
		if c.Args[0].IsNull(row) {
			continue
		}
		if found && !c.Args[1].IsNull(row) {
			result = append(result, c.Args[1].Bytes(row)...)
		}
		if result, found = append(result, c.Args[0].Bytes(row)...), true; len(result) > maxStringBytes {
			return nil, errTooLong
		}
	}
	return result, nullIf(!found)
}

func listRows(c *Call, count int) ([]byte, error) {
	values, result := c.Args[0], []byte{'['}
	for row := range count {
		if row > 0 {
			result = append(result, ", "...)
			if kind := values.Type.Kind; !values.IsNull(row) && (kind == types.Array || kind == types.Row) {
				result = append(result, "\n "...)
			}
		}
		if result = types.FormatJSON(result, values, row, c.Env.Zone); len(result) > maxStringBytes {
			return nil, errTooLong
		}
	}
	return append(result, ']'), nil
}

func pairRows(c *Call, count int) (result []byte, err error) {
	result = []byte("{ ")
	for row := range count {
		if c.Args[0].IsNull(row) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field name must not be null")
		}
		if row > 0 {
			result = append(result, ", "...)
		}
		if result, err = appendPair(result, c, c.Args[0], c.Args[1], row); err != nil {
			return nil, err
		}
	}
	return append(result, " }"...), nil
}
