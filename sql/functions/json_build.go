package functions

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// built is a json or jsonb result given as JSON text, which must not be in the call's scratch.
func built(t sqlType[types.Document]) sqlType[[]byte] {
	return sqlType[[]byte]{kind: t.kind, set: func(v *types.Vector, row int, text []byte) error {
		switch {
		case len(text) > maxStringBytes:
			return errTooLong
		case t.kind == types.JSON:
			v.SetBytes(row, text)
			return nil
		}
		data, err := types.AppendJSONB(v.Data, text)
		if err == nil {
			v.SetTail(row, data)
		}
		return err
	}}
}

func jsonBuilders() (family []*Function) {
	for _, t := range documents {
		prefix, result := t.kind.ShortName(), built(t)
		family = append(family,
			rowwise("to_"+prefix, kinds(anyElement), result, toJSON).with(ZoneDependent),
			rowwise(prefix+"_object", kinds(textArray), result, objectOfPairs),
			rowwise(prefix+"_object", kinds(textArray, textArray), result, objectOfLists),
			rowwise(prefix+"_strip_nulls", kinds(t.kind), result, func(c *Call, row int) ([]byte, error) {
				d, err := readable(c, row)
				if err != nil {
					return nil, err
				}
				return appendWithoutNulls(nil, d), nil
			}))
		for name, build := range map[string]func(*Call, int) ([]byte, error){"_build_array": buildArray, "_build_object": buildObject} {
			family = append(family,
				rowwise(prefix+name, nil, result, build),
				rowwise(prefix+name, kinds(types.Unknown), result, build).variadic().seeingNulls().with(ZoneDependent))
		}
	}
	for name, kind := range map[string]types.Kind{"array_to_json": types.Array, "row_to_json": types.Row} {
		family = append(family,
			rowwise(name, kinds(kind), built(json), toJSON).with(ZoneDependent),
			rowwise(name, kinds(kind, types.Bool), built(json), toJSON).with(ZoneDependent))
	}
	return append(family, contextual1("jsonb_pretty", jsonb, text, func(c *Call, d types.Document) ([]byte, error) {
		return appendIndented(c.scratch(), d, 0), nil
	}).infallible())
}

// toJSON puts each outermost part on a line of its own if a second argument is true.
func toJSON(c *Call, row int) ([]byte, error) {
	result := types.FormatJSON(nil, c.Args[0], row, c.Env.Zone)
	if len(c.Args) == 1 || !boolean.get(c.Args[1], row) {
		return result, nil
	}
	var lines []byte
	d, rest, count := types.Document(result), result[1:], 0
	for part := range d.Elements() {
		// Only punctuation and spaces come before a part, so this finds the part itself.
		end := bytes.Index(rest, part) + len(part)
		written := rest[:end]
		if count > 0 && (count%2 == 0 || d.Shape() == types.ArrayShape) {
			written = bytes.Replace(written, []byte(","), []byte(",\n "), 1)
		}
		lines, rest, count = append(lines, written...), rest[end:], count+1
	}
	return slices.Concat(result[:1], lines, rest), nil
}

func buildArray(c *Call, row int) ([]byte, error) {
	result := []byte{'['}
	for _, arg := range c.Args {
		result = types.FormatJSON(separated(result), arg, row, c.Env.Zone)
	}
	return append(result, ']'), nil
}

// separated appends a comma to an array or object being built, unless it is still empty.
func separated(open []byte) []byte {
	if last := open[len(open)-1]; last == '[' || last == '{' {
		return open
	}
	return append(open, ", "...)
}

func buildObject(c *Call, row int) (result []byte, err error) {
	if len(c.Args)%2 != 0 {
		return nil, invalidParameter("argument list must have even number of elements").
			WithHint("The arguments must consist of alternating keys and values.")
	}
	result = []byte{'{'}
	for i := 0; i < len(c.Args); i += 2 {
		switch {
		case !c.Args[i].IsNull(row):
		case c.Out.Type.Kind == types.JSONB:
			return nil, invalidParameter("argument %d: key must not be null", i+1)
		default:
			return nil, invalidParameter("argument %d cannot be null", i+1).WithHint("Object keys should be text.")
		}
		if result, err = appendPair(separated(result), c, c.Args[i], c.Args[i+1], row); err != nil {
			return nil, err
		}
	}
	return append(result, '}'), nil
}

// appendPair appends a member whose key is not NULL.
func appendPair(dst []byte, c *Call, keys, values *types.Vector, row int) ([]byte, error) {
	if kind := keys.Type.Kind; kind.IsJSON() || kind == types.Array || kind == types.Row {
		return nil, invalidParameter("key value must be scalar, not array, composite, or json")
	}
	start := len(dst)
	if dst = types.FormatJSON(dst, keys, row, c.Env.Zone); dst[start] != '"' {
		dst = append(slices.Insert(dst, start, '"'), '"')
	}
	if dst = types.FormatJSON(append(dst, " : "...), values, row, c.Env.Zone); len(dst) > maxStringBytes {
		return nil, errTooLong
	}
	return dst, nil
}

func objectOfPairs(c *Call, row int) ([]byte, error) {
	switch dimensions := array.get(c.Args[0], row).Dimensions; {
	case len(dimensions) == 1 && dimensions[0].Length%2 != 0:
		return nil, subscriptError("array must have even number of elements")
	case len(dimensions) == 2 && dimensions[1].Length != 2:
		return nil, subscriptError("array must have two columns")
	case len(dimensions) > 2:
		return nil, errSubscriptCount
	}
	both := elementsOf(c.Args[0], row)
	return objectOfTexts(both, both, 2)
}

func objectOfLists(c *Call, row int) ([]byte, error) {
	keys, values := array.get(c.Args[0], row), array.get(c.Args[1], row)
	switch {
	case len(keys.Dimensions) > 1 || len(keys.Dimensions) != len(values.Dimensions):
		return nil, errSubscriptCount
	case keys.Len() != values.Len():
		return nil, subscriptError("mismatched array dimensions")
	}
	return objectOfTexts(elementsOf(c.Args[0], row), elementsOf(c.Args[1], row), 1)
}

// objectOfTexts reads groups of stride rows: a key from the first, and a value from the last.
func objectOfTexts(keys, values *types.Vector, stride int) ([]byte, error) {
	result := []byte{'{'}
	for i := 0; i < keys.Len(); i += stride {
		if keys.IsNull(i) {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
		}
		result = append(types.AppendJSONString(separated(result), keys.Bytes(i)), " : "...)
		result = types.FormatJSON(result, values, i+stride-1, nil)
	}
	return append(result, '}'), nil
}

// appendWithoutNulls drops the members that are null, at any depth, and all spaces.
func appendWithoutNulls(dst []byte, d types.Document) []byte {
	switch d.Shape() {
	case types.StringShape:
		return types.AppendJSONString(dst, d.Text())
	case types.ArrayShape, types.ObjectShape:
	default:
		return append(dst, d...)
	}
	dst = append(dst, d[0])
	start := len(dst)
	for _, part := range partsOf(d) {
		if part.key != nil && part.value.Shape() == types.NullShape {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if part.key != nil {
			dst = append(types.AppendJSONString(dst, part.key), ':')
		}
		dst = appendWithoutNulls(dst, part.value)
	}
	return append(dst, d[len(d)-1])
}

func appendIndented(dst []byte, d types.Document, depth int) []byte {
	if d.Shape().IsScalar() {
		return append(dst, d...)
	}
	newLine := func(depth int) { dst = appendRepeated(append(dst, '\n'), space, 4*int64(depth)) }
	dst = append(dst, d[0])
	for i, part := range partsOf(d) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if newLine(depth + 1); part.key != nil {
			dst = append(types.AppendJSONString(dst, part.key), ": "...)
		}
		dst = appendIndented(dst, part.value, depth+1)
	}
	newLine(depth)
	return append(dst, d[len(d)-1])
}
