package functions

import (
	"math"
	"strconv"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func addNumberCasts(table *castTable) {
	for _, t := range integers {
		kind := t.kind
		for _, other := range integers {
			if other.kind < kind {
				table.addFree(other.kind, kind)
			} else if other.kind > kind {
				table.add(Assignment, partial1("", other, t, func(n int64) (int64, error) { return fitInteger(kind, n, true) }))
			}
		}
		for _, float := range floats {
			table.add(Assignment, partial1("", float, t, func(x float64) (int64, error) {
				n, fits := types.FloatToInt64(math.RoundToEven(x))
				return fitInteger(kind, n, fits)
			}))
		}
		table.add(Implicit, total1("", t, float4, func(n int64) float64 { return float64(float32(n)) }))
		table.add(Implicit, total1("", t, float8, func(n int64) float64 { return float64(n) }))
		table.add(Implicit, total1("", t, numeric, whole).withDenseLoop(widenIntegers))
		table.add(Assignment, partial1("", numeric, t, func(d types.Decimal) (int64, error) { return numericToInteger(d, kind) }))
	}
	for _, float := range floats {
		table.add(Implicit, partial1("", numeric, float, func(d types.Decimal) (float64, error) { return d.Float(float.kind) }))
	}
	table.add(Assignment, total1("", float4, numeric, func(x float64) types.Decimal { return floatToNumeric(x, 6) }))
	table.add(Assignment, total1("", float8, numeric, func(x float64) types.Decimal { return floatToNumeric(x, 15) }))
	// The words stay the same, but the two kinds print them differently.
	table.add(Implicit, total1("", float4, float8, identity))
	table.add(Assignment, partial1("", float8, float4, func(x float64) (float64, error) {
		return checkFloat(float64(float32(x)), isInfinite(x), x == 0)
	}))
	table.add(Explicit, total1("", integer, boolean, func(n int64) bool { return n != 0 }))
	table.add(Explicit, total1("", boolean, integer, bit))
}

func whole(n int64) types.Decimal { return types.Decimal{Small: n} }

func numericToInteger(d types.Decimal, kind types.Kind) (int64, error) {
	switch d.Form {
	case types.Finite:
		n, fits := d.Int64()
		return fitInteger(kind, n, fits)
	case types.NaN:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", kind)
	}
	return 0, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", kind)
}

// floatToNumeric keeps the digits that the float's kind is sure to preserve.
func floatToNumeric(x float64, digits int) types.Decimal {
	d, _ := types.ParseDecimal(strconv.FormatFloat(x, 'g', digits, 64)) // Every float is a numeric.
	return d
}
