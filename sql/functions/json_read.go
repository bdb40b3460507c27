package functions

import (
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var (
	documents = []sqlType[types.Document]{json, jsonb}

	// documentText is a part of a document as ->> gives it.
	documentText = sqlType[types.Document]{kind: types.Text, set: func(v *types.Vector, row int, d types.Document) error {
		if d == nil || d.Shape() == types.NullShape {
			return errNull
		}
		v.SetBytes(row, d.Text())
		return nil
	}}
)

func invalidParameter(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// readable returns the first argument, a document, once it is sure that its strings can be read.
func readable(c *Call, row int) (types.Document, error) {
	d := json.get(c.Args[0], row)
	if c.Args[0].Type.Kind == types.JSONB {
		return d, nil
	}
	return d, d.CheckEscapes()
}

func jsonReaders() (family []*Function) {
	for _, t := range documents {
		prefix := t.kind.ShortName()
		reading := func(name string, arg types.Kind, result sqlType[types.Document], find func(*Call, int, types.Document) types.Document) *Function {
			f := rowwise(name, kinds(t.kind, arg), result, func(c *Call, row int) (types.Document, error) {
				d, err := readable(c, row)
				if err != nil {
					return nil, err
				}
				return find(c, row, d), nil
			})
			f.Infallible = t.kind == types.JSONB
			return f
		}
		for _, form := range []struct {
			result        sqlType[types.Document]
			arrow, asText string
		}{{t, ">", ""}, {documentText, ">>", "_text"}} {
			elements := generating(prefix+"_array_elements"+form.asText, kinds(t.kind), form.result, arrayElements(prefix+"_array_elements"+form.asText))
			elements.ResultName = "value"
			family = append(family, elements, eachMember(prefix+"_each"+form.asText, t.kind, form.result),
				reading("-"+form.arrow, types.Text, form.result, byKey),
				reading("-"+form.arrow, types.Int4, form.result, byIndex),
				reading("#"+form.arrow, textArray, form.result, byPath),
				reading(prefix+"_extract_path"+form.asText, types.Text, form.result, bySteps).variadic())
		}
		family = append(family,
			total1(prefix+"_typeof", t, text, func(d types.Document) []byte { return []byte(d.Shape().String()) }),
			partial1(prefix+"_array_length", t, integer, arrayLength),
			generating(prefix+"_object_keys", kinds(t.kind), text, objectKeys(prefix+"_object_keys")))
	}
	return family
}

func byKey(c *Call, row int, d types.Document) types.Document { return d.Member(c.Args[1].Bytes(row)) }

// byIndex takes a jsonb scalar for an array of itself, as PostgreSQL does.
func byIndex(c *Call, row int, d types.Document) types.Document {
	index := c.Args[1].Words[row]
	if c.Args[0].Type.Kind == types.JSONB && d.Shape().IsScalar() && (index == 0 || index == -1) {
		return d
	}
	return d.Element(index)
}

func byPath(c *Call, row int, d types.Document) types.Document {
	path := elementsOf(c.Args[1], row)
	if path.MayHaveNulls() {
		return nil
	}
	for i := range path.Len() {
		d = descend(d, path.Bytes(i))
	}
	return d
}

func bySteps(c *Call, row int, d types.Document) types.Document {
	for _, step := range c.Args[1:] {
		d = descend(d, step.Bytes(row))
	}
	return d
}

// descend follows one step of a path from d, which may be nil.
func descend(d types.Document, step []byte) types.Document {
	switch {
	case d == nil:
		return nil
	case d.Shape() == types.ObjectShape:
		return d.Member(step)
	}
	if index, ok := pathIndex(step); ok {
		return d.Element(index)
	}
	return nil
}

func pathIndex(step []byte) (int64, bool) {
	index, err := strconv.ParseInt(strings.TrimLeft(string(step), " \t\n\r\v\f"), 10, 32)
	return index, err == nil
}

func arrayLength(d types.Document) (int64, error) {
	switch d.Shape() {
	case types.ArrayShape:
		return int64(d.Len()), nil
	case types.ObjectShape:
		return 0, invalidParameter("cannot get array length of a non-array")
	}
	return 0, invalidParameter("cannot get array length of a scalar")
}

// shaped returns the first argument if it has the wanted shape. Otherwise its error is the
// first of two messages for a scalar, and the second for the other kind of container.
func shaped(c *Call, row int, wanted types.Shape, forScalar, forOther string) (types.Document, error) {
	switch d, err := readable(c, row); {
	case err != nil, d.Shape() == wanted:
		return d, err
	case d.Shape().IsScalar():
		return nil, invalidParameter("%s", forScalar)
	}
	return nil, invalidParameter("%s", forOther)
}

func arrayElements(name string) func(*Call, int, func(types.Document) bool) error {
	forScalar, forObject := "cannot call "+name+" on a scalar", "cannot call "+name+" on a non-array"
	if strings.HasPrefix(name, "jsonb") {
		forScalar, forObject = "cannot extract elements from a scalar", "cannot extract elements from an object"
	}
	return func(c *Call, row int, emit func(types.Document) bool) error {
		d, err := shaped(c, row, types.ArrayShape, forScalar, forObject)
		if err == nil {
			d.Elements()(emit)
		}
		return err
	}
}

func objectKeys(name string) func(*Call, int, func([]byte) bool) error {
	forScalar, forArray := "cannot call "+name+" on a scalar", "cannot call "+name+" on an array"
	return func(c *Call, row int, emit func([]byte) bool) error {
		d, err := shaped(c, row, types.ObjectShape, forScalar, forArray)
		if err == nil {
			d.Members()(func(key []byte, _ types.Document) bool { return emit(key) })
		}
		return err
	}
}

func eachMember(name string, kind types.Kind, value sqlType[types.Document]) *Function {
	forScalar, forArray := "cannot deconstruct a scalar", "cannot deconstruct an array as an object"
	if kind == types.JSONB {
		forScalar = "cannot call " + name + " on a non-object"
		forArray = forScalar
	}
	f := generating(name, kinds(kind), record, func(c *Call, row int, emit func([]byte) bool) error {
		d, err := shaped(c, row, types.ObjectShape, forScalar, forArray)
		if err != nil {
			return err
		}
		var items []byte
		d.Members()(func(key []byte, member types.Document) bool {
			switch items = types.AppendBytesItem(items[:0], key); {
			case value.kind != types.Text:
				items = types.AppendBytesItem(items, member)
			case member.Shape() == types.NullShape:
				items = append(items, types.NullItem...)
			default:
				items = types.AppendBytesItem(items, member.Text())
			}
			return emit(items)
		})
		return nil
	})
	f.Columns = []types.Field{{Name: "key", Type: types.Of(types.Text)}, {Name: "value", Type: types.Of(value.kind)}}
	return f
}
