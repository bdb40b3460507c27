package functions

import (
	"bytes"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// These stand behind SET column[subscripts] = value. Each takes the column, the
// value and the subscripts, and gives the column's new value.
var (
	// AssignElement takes an array, an element and integers.
	AssignElement = rowwise("assign_element", kinds(types.Array, anyElement, types.Int4), array, assignElement).variadic().seeingNulls()

	// AssignMember takes two jsonb and texts. The first must not be NULL.
	AssignMember = rowwise("assign_member", kinds(types.JSONB, types.JSONB, types.Text), built(jsonb), func(c *Call, row int) ([]byte, error) {
		if slices.ContainsFunc(c.Args[2:], func(v *types.Vector) bool { return v.IsNull(row) }) {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
		}
		return assignMember(c, row, jsonb.get(c.Args[0], row), 0)
	}).variadic().seeingNulls()
)

// assignElement lengthens a list with NULLs as far as it must.
func assignElement(c *Call, row int) (types.ArrayValue, error) {
	a, subscripts := arrayOrEmpty(c.Args[0], row), c.Args[2:]
	if slices.ContainsFunc(subscripts, func(v *types.Vector) bool { return v.IsNull(row) }) {
		return a, sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null")
	}
	if a.Len() == 0 {
		a.Items = []byte(types.NullItem)
		for _, subscript := range subscripts {
			a.Dimensions = append(a.Dimensions, types.Dimension{Lower: int(subscript.Words[row]), Length: 1})
		}
	}
	if len(a.Dimensions) != len(subscripts) {
		return a, errSubscriptCount
	}
	if old, at := a.Dimensions[0], int(subscripts[0].Words[row]); len(subscripts) == 1 {
		before, after := max(old.Lower-at, 0), max(at-old.Upper(), 0)
		a.Dimensions[0] = types.Dimension{Lower: old.Lower - before, Length: before + old.Length + after}
		if err := a.Validate(); err != nil {
			return a, err
		}
		a.Items = slices.Concat(bytes.Repeat([]byte(types.NullItem), before), a.Items, bytes.Repeat([]byte(types.NullItem), after))
	}
	position, inside := positionOf(a, subscripts, row)
	if !inside {
		return a, subscriptError("array subscript out of range")
	}
	from := types.SkipItems(a.Items, position)
	a.Items = slices.Concat(a.Items[:len(a.Items)-len(from)], types.AppendItem(nil, c.Args[1], row), types.SkipItems(from, 1))
	return a, nil
}

// maxGap bounds the nulls that one assignment may put before a new element of a jsonb.
const maxGap = 1_000_000

// assignMember follows the subscripts from a step on. Where d is nil it makes
// an array for a subscript that is an integer, and else an object.
func assignMember(c *Call, row int, d types.Document, step int) (_ []byte, err error) {
	if 2+step == len(c.Args) {
		if c.Args[1].IsNull(row) {
			return []byte("null"), nil
		}
		return c.Args[1].Bytes(row), nil
	}
	key := c.Args[2+step].Bytes(row)
	index, isIndex := pathIndex(key)
	if d == nil {
		d, index = types.Document([...]string{"{}", "[]"}[bit(isIndex)]), max(index, 0)
	}
	if d.Shape().IsScalar() {
		return nil, invalidParameter("cannot replace existing key").
			WithDetail("The path assumes key is a composite object, but it is a scalar value.")
	}
	parts := partsOf(d)
	switch length := int64(len(parts)); {
	case d.Shape() == types.ObjectShape:
		parts, index = append(parts, documentPart{key, d.Member(key)}), length
	case !isIndex:
		return nil, notAnIndex(step, key)
	case index < -length || index > length+maxGap:
		return nil, invalidParameter("path element at position %d is out of range: %d", step+1, index)
	case index < 0:
		index += length
	case index >= length:
		parts = slices.Concat(parts, slices.Repeat([]documentPart{{value: types.Document("null")}}, int(index-length)), []documentPart{{}})
	}
	parts[index].value, err = assignMember(c, row, parts[index].value, step+1)
	return joinParts(d.Shape(), parts), err
}
