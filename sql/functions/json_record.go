package functions

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/types"
)

// recordFunctions fill rows from objects. The row type is that of a first
// argument, or else is left open for a column definition list to give.
func recordFunctions() (family []*Function) {
	for _, t := range documents {
		for verb, args := range map[string][]types.Kind{"_to": kinds(t.kind), "_populate": kinds(types.Row, t.kind)} {
			name := t.kind.ShortName() + verb + "_record"
			one := rowwise(name, args, record, func(c *Call, row int) ([]byte, error) {
				base, d, err := recordArguments(c, row)
				if err != nil || d == nil {
					return base, cmp.Or(err, nullIf(c.Args[0].IsNull(row)))
				}
				return c.Out.Type.PopulateRow(base, d, c.Env.Zone)
			})
			set := generating(name+"set", args, record, func(c *Call, row int, emit func([]byte) bool) error {
				return eachRecord(c, row, name+"set", emit)
			})
			family = append(family, one.seeingNulls().with(ZoneDependent), set.seeingNulls().with(ZoneDependent))
		}
	}
	return family
}

// recordArguments gives nil for each that is NULL or absent.
func recordArguments(c *Call, row int) (base []byte, d types.Document, _ error) {
	if len(c.Args) > 1 && !c.Args[0].IsNull(row) {
		base = c.Args[0].Bytes(row)
	}
	if last := c.Args[len(c.Args)-1]; !last.IsNull(row) {
		d = json.get(last, row)
	}
	return base, d, d.CheckEscapes()
}

func eachRecord(c *Call, row int, name string, emit func([]byte) bool) error {
	base, d, err := recordArguments(c, row)
	switch {
	case err != nil || d == nil:
		return err
	case d.Shape() == types.ArrayShape:
	case c.Args[len(c.Args)-1].Type.Kind == types.JSONB:
		return invalidParameter("cannot call %s on a non-array", name)
	case d.Shape() == types.ObjectShape:
		return invalidParameter("cannot call %s on an object", name)
	default:
		return invalidParameter("cannot call %s on a scalar", name)
	}
	for element := range d.Elements() {
		if element.Shape() != types.ObjectShape {
			return invalidParameter("argument of %s must be an array of objects", name)
		}
		items, err := c.Out.Type.PopulateRow(base, element, c.Env.Zone)
		if err != nil || !emit(items) {
			return err
		}
	}
	return nil
}
