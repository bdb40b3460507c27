package functions

import "github.com/freshet-db/freshet/sql/types"

// castParts converts between two arrays, or two rows, part by part.
func castParts(from, to types.Type, context CastContext) (*Function, bool) {
	sources, targets := partTypes(from), partTypes(to)
	if from.Kind == types.Enum || to.IsVector() || len(sources) != len(targets) {
		return nil, false
	}
	parts := make([]*Function, len(sources))
	for i := range parts {
		var ok bool
		if parts[i], ok = Cast(sources[i], targets[i], context); !ok {
			return nil, false
		}
	}
	if from.Plain() == to {
		return nil, true
	}
	origin := partsCast
	if context == Explicit && hasModifier(to) {
		origin = cuttingPartsCast
	}
	return makeOnce(recipe{origin: origin, from: from, to: to}, func() *Function {
		f := rowwise(to.Kind.ShortName(), kinds(from.Kind), array, func(c *Call, row int) (types.ArrayValue, error) {
			a := array.get(c.Args[0], row)
			elements, err := convertAll(c.Env, parts[0], a.Elements(sources[0]), targets[0])
			a.Items = elements.Items()
			return a, err
		})
		if to.Kind == types.Row {
			f = rowwise(f.Name, f.Args, record, func(c *Call, row int) (items []byte, _ error) {
				for i, field := range from.FieldValues(c.Args[0].Bytes(row)) {
					converted, err := convertAll(c.Env, parts[i], &field, targets[i])
					if err != nil {
						return nil, err
					}
					items = types.AppendItem(items, converted, 0)
				}
				return items, nil
			})
		}
		f.Infallible = true
		for _, part := range keep(parts, func(part *Function) bool { return part != nil }) {
			f.Infallible, f.Volatility = f.Infallible && part.Infallible, max(f.Volatility, part.Volatility)
		}
		return f
	}), true
}

func hasModifier(t types.Type) bool {
	return t.Contains(func(part types.Type) bool { return part.Limited })
}

func partTypes(t types.Type) (parts []types.Type) {
	if t.Kind == types.Array {
		return []types.Type{t.Element()}
	}
	for _, field := range t.Fields() {
		parts = append(parts, field.Type)
	}
	return parts
}

// convertAll applies a cast, which may be nil, to every row.
func convertAll(env *Env, cast *Function, v *types.Vector, to types.Type) (*types.Vector, error) {
	if cast == nil {
		return v, nil
	}
	c := Call{Env: env, Args: []*types.Vector{v}, Out: &types.Vector{Type: to}}
	if cast.applyToAll(&c, v.Len()); len(c.Failures) > 0 {
		return v, c.Failures[0].Err
	}
	return c.Out, nil
}

// applyToAll runs f over the first n rows of a call's arguments, as the engine would.
func (f *Function) applyToAll(c *Call, n int) {
	c.Out.Resize(n)
	c.Rows, c.Failures = c.Rows[:0], c.Failures[:0]
	for row := range n {
		if !f.SeesNulls && c.hasNull(row) {
			c.Out.SetNull(row)
		} else {
			c.Rows = append(c.Rows, int32(row))
		}
	}
	if len(c.Rows) > 0 {
		f.Kernel(c)
	}
}

func (c *Call) hasNull(row int) bool {
	for _, arg := range c.Args {
		if arg.IsNull(row) {
			return true
		}
	}
	return false
}
