package functions

import (
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func addJSONCasts(table *castTable) {
	table.add(Assignment, fromText(types.JSON, types.JSONB))
	table.add(Assignment, total1("", jsonb, json, identity))
	table.add(Explicit, fromJSONB(boolean, types.BooleanShape, func(d types.Document) (bool, error) { return d[0] == 't', nil }))
	table.add(Explicit, fromJSONB(numeric, types.NumberShape, func(d types.Document) (types.Decimal, error) { return d.Number(), nil }))
	for _, t := range integers {
		table.add(Explicit, fromJSONB(t, types.NumberShape, func(d types.Document) (int64, error) { return numericToInteger(d.Number(), t.kind) }))
	}
	for _, t := range floats {
		table.add(Explicit, fromJSONB(t, types.NumberShape, func(d types.Document) (float64, error) { return d.Number().Float(t.kind) }))
	}
}

func fromJSONB[T any](t sqlType[T], wanted types.Shape, convert func(types.Document) (T, error)) *Function {
	return partial1("", jsonb, t, func(d types.Document) (none T, _ error) {
		name := d.Shape().String()
		switch d.Shape() {
		case wanted:
			return convert(d)
		case types.NumberShape:
			name = "numeric"
		}
		return none, sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", name, t.kind)
	})
}
