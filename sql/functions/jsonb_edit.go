package functions

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// documentPart is a member of an object or, with a nil key, an element of an array.
type documentPart struct {
	key   []byte
	value types.Document
}

func partsOf(d types.Document) (parts []documentPart) {
	if d.Shape() == types.ArrayShape {
		for element := range d.Elements() {
			parts = append(parts, documentPart{value: element})
		}
		return parts
	}
	for key, value := range d.Members() {
		parts = append(parts, documentPart{key, value})
	}
	return parts
}

// joinParts is the inverse of partsOf. The result is not in normal form.
func joinParts(shape types.Shape, parts []documentPart) []byte {
	brackets := "[]"
	if shape == types.ObjectShape {
		brackets = "{}"
	}
	result := []byte{brackets[0]}
	for _, part := range parts {
		if result = separated(result); shape == types.ObjectShape {
			result = append(types.AppendJSONString(result, part.key), ':')
		}
		result = append(result, part.value...)
	}
	return append(result, brackets[1])
}

func jsonbEditFunctions() []*Function {
	result, placing := built(jsonb), kinds(types.JSONB, textArray, types.JSONB, types.Bool, types.Text)
	family := []*Function{
		partial2("||", jsonb, jsonb, result, concatenateDocuments),
		partial2("-", jsonb, text, result, func(d types.Document, key []byte) ([]byte, error) {
			return withoutKeys(d, func(name []byte) bool { return bytes.Equal(name, key) })
		}),
		rowwise("-", kinds(types.JSONB, textArray), result, withoutListedKeys),
		partial2("-", jsonb, integer, result, withoutElement),
		rowwise("#-", placing[:2], result, func(c *Call, row int) ([]byte, error) { return edit{}.apply(c, row) }),
	}
	for count := 3; count <= 4; count++ {
		family = append(family, rowwise("jsonb_set", placing[:count], result, setAtPath),
			rowwise("jsonb_insert", placing[:count], result, func(c *Call, row int) ([]byte, error) {
				after := len(c.Args) > 3 && boolean.get(c.Args[3], row)
				return edit{value: jsonb.get(c.Args[2], row), creates: true, inserts: true, after: after}.apply(c, row)
			}))
	}
	for count := 3; count <= 5; count++ {
		family = append(family, rowwise("jsonb_set_lax", placing[:count], result, setAtPathLeniently).seeingNulls())
	}
	return family
}

func concatenateDocuments(a, b types.Document) ([]byte, error) {
	if a.Shape() == types.ObjectShape && b.Shape() == types.ObjectShape {
		return joinParts(types.ObjectShape, append(partsOf(a), partsOf(b)...)), nil
	}
	var elements []documentPart
	for _, d := range [...]types.Document{a, b} {
		if d.Shape() == types.ArrayShape {
			elements = append(elements, partsOf(d)...)
		} else {
			elements = append(elements, documentPart{value: d})
		}
	}
	return joinParts(types.ArrayShape, elements), nil
}

var errDeleteFromScalar = invalidParameter("cannot delete from scalar")

// withoutKeys drops members by key, and elements that are such strings.
func withoutKeys(d types.Document, drops func(key []byte) bool) ([]byte, error) {
	if d.Shape().IsScalar() {
		return nil, errDeleteFromScalar
	}
	return joinParts(d.Shape(), slices.DeleteFunc(partsOf(d), func(part documentPart) bool {
		if part.key != nil {
			return drops(part.key)
		}
		return part.value.Shape() == types.StringShape && drops(part.value.Text())
	})), nil
}

// listArgument returns the elements of the second argument, which may have one dimension at most.
func listArgument(c *Call, row int) (*types.Vector, error) {
	if len(array.get(c.Args[1], row).Dimensions) > 1 {
		return nil, errSubscriptCount
	}
	return elementsOf(c.Args[1], row), nil
}

func withoutListedKeys(c *Call, row int) ([]byte, error) {
	keys, err := listArgument(c, row)
	if err != nil {
		return nil, err
	}
	return withoutKeys(jsonb.get(c.Args[0], row), func(key []byte) bool {
		for i := range keys.Len() {
			if !keys.IsNull(i) && bytes.Equal(keys.Bytes(i), key) {
				return true
			}
		}
		return false
	})
}

func withoutElement(d types.Document, index int64) ([]byte, error) {
	switch {
	case d.Shape().IsScalar():
		return nil, errDeleteFromScalar
	case d.Shape() == types.ObjectShape:
		return nil, invalidParameter("cannot delete from object using integer index")
	}
	return edit{}.inArray(partsOf(d), index, 0)
}

// edit is a change at the end of a path.
type edit struct {
	path *types.Vector
	// value is nil to delete what is there.
	value types.Document
	// creates adds the value where the last step finds nothing.
	creates bool
	// inserts keeps what is there, and puts the value before or after it.
	inserts, after bool
}

func setAtPath(c *Call, row int) ([]byte, error) {
	e := edit{value: types.Document("null"), creates: len(c.Args) == 3 || boolean.get(c.Args[3], row)}
	if !c.Args[2].IsNull(row) {
		e.value = jsonb.get(c.Args[2], row)
	}
	return e.apply(c, row)
}

// setAtPathLeniently has a fifth argument that says what a NULL value means.
func setAtPathLeniently(c *Call, row int) ([]byte, error) {
	errTreatment := invalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
	switch {
	case c.Args[0].IsNull(row), c.Args[1].IsNull(row), len(c.Args) > 3 && c.Args[3].IsNull(row):
		return nil, errNull
	case len(c.Args) > 4 && c.Args[4].IsNull(row):
		return nil, errTreatment
	case len(c.Args) < 5 || !c.Args[2].IsNull(row):
		return setAtPath(c, row)
	}
	switch string(c.Args[4].Bytes(row)) {
	case "use_json_null":
		return setAtPath(c, row)
	case "delete_key":
		return edit{}.apply(c, row)
	case "return_target":
		return c.Args[0].Bytes(row), nil
	case "raise_exception":
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return nil, errTreatment
}

// apply edits the first argument at the path in the second.
func (e edit) apply(c *Call, row int) (_ []byte, err error) {
	d := jsonb.get(c.Args[0], row)
	switch e.path, err = listArgument(c, row); {
	case err != nil:
		return nil, err
	case d.Shape().IsScalar() && e.value == nil:
		return nil, invalidParameter("cannot delete path in scalar")
	case d.Shape().IsScalar():
		return nil, invalidParameter("cannot set path in scalar")
	case e.path.Len() == 0, d.Len() == 0 && !e.creates:
		return d, nil
	}
	return e.within(d, 0)
}

func (e edit) isLast(step int) bool { return e.path == nil || step == e.path.Len()-1 }

func (e edit) within(d types.Document, step int) (_ []byte, err error) {
	switch {
	case e.path.IsNull(step):
		return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", step+1)
	case d.Shape().IsScalar():
		return d, nil
	}
	parts, key := partsOf(d), e.path.Bytes(step)
	if d.Shape() == types.ArrayShape {
		index, ok := pathIndex(key)
		if !ok {
			return nil, notAnIndex(step, key)
		}
		return e.inArray(parts, index, step)
	}
	switch at := slices.IndexFunc(parts, func(part documentPart) bool { return bytes.Equal(part.key, key) }); {
	case at >= 0 && e.isLast(step) && e.inserts:
		return nil, invalidParameter("cannot replace existing key").WithHint("Try using the function jsonb_set to replace key value.")
	case at >= 0:
		parts, err = e.change(parts, at, step)
	case e.isLast(step) && e.creates:
		parts = append(parts, documentPart{key, e.value})
	}
	return joinParts(types.ObjectShape, parts), err
}

func notAnIndex(step int, key []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, step+1, key)
}

func (e edit) inArray(parts []documentPart, index int64, step int) (_ []byte, err error) {
	at := int(index)
	if at < 0 {
		at += len(parts)
	}
	switch found := at >= 0 && at < len(parts); {
	case e.isLast(step) && (e.inserts || e.creates && !found):
		parts = slices.Insert(parts, min(max(at+int(bit(e.after && found)), 0), len(parts)), documentPart{value: e.value})
	case found:
		parts, err = e.change(parts, at, step)
	}
	return joinParts(types.ArrayShape, parts), err
}

// change edits the part that a step has found.
func (e edit) change(parts []documentPart, at, step int) (_ []documentPart, err error) {
	switch {
	case !e.isLast(step):
		parts[at].value, err = e.within(parts[at].value, step+1)
	case e.value == nil:
		return slices.Delete(parts, at, at+1), nil
	default:
		parts[at].value = e.value
	}
	return parts, err
}
