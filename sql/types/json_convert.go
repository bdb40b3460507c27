package types

import (
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// AppendDocument adds a row converted from JSON, as PostgreSQL's json_to_record
// converts a member: an array to an array, an object to a row by the names of
// its fields, and all else through its text. A nil d is NULL. On an error it
// adds nothing. The document's CheckEscapes must have passed.
func (v *Vector) AppendDocument(d Document, zone *time.Location) error {
	switch kind := v.Type.Kind; {
	case d == nil || d.Shape() == NullShape:
		v.AppendNull()
		return nil
	case kind.IsJSON():
		return v.AppendText(d, zone)
	case kind != Array && kind != Row, d.Shape() == StringShape:
		return v.AppendText(d.Text(), zone)
	case kind == Array:
		return v.appendDocumentArray(d, zone)
	}
	items, err := v.Type.PopulateRow(nil, d, zone)
	if err == nil {
		v.AppendBytes(items)
	}
	return err
}

// PopulateRow returns a row of type t with the members of an object. The fields
// that the object lacks are those of base, which may be nil for all NULL.
func (t Type) PopulateRow(base []byte, d Document, zone *time.Location) (items []byte, _ error) {
	switch d.Shape() {
	case ObjectShape:
	case ArrayShape:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot call populate_composite on an array")
	default:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "cannot call populate_composite on a scalar")
	}
	for _, field := range t.Fields() {
		item := []byte(NullItem)
		if len(base) > 0 {
			item, base = CutItem(base)
		}
		member, value := d.Member(borrowBytes(field.Name)), Vector{Type: field.Type}
		if member == nil {
			items = append(items, item...)
			continue
		}
		if err := value.AppendDocument(member, zone); err != nil {
			return nil, err
		}
		items = AppendItem(items, &value, 0)
	}
	return items, nil
}

// appendDocumentArray takes the dimensions from the first element at each depth.
func (v *Vector) appendDocumentArray(d Document, zone *time.Location) error {
	var array ArrayValue
	for first := d; first != nil && first.Shape() == ArrayShape; first = first.Element(0) {
		// The innermost arrays are then elements.
		if inner := first.Element(0); v.Type.Element().Kind == Embedding && len(array.Dimensions) > 0 && inner != nil && inner.Shape() == NumberShape {
			break
		}
		array.Dimensions = append(array.Dimensions, Dimension{1, first.Len()})
	}
	if err := array.Validate(); err != nil {
		return err
	}
	elements := Vector{Type: v.Type.Element()}
	var read func(d Document, depth int) error
	read = func(d Document, depth int) error {
		switch {
		case depth > 0 && depth == len(array.Dimensions):
			return elements.AppendDocument(d, zone)
		case d.Shape() != ArrayShape:
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "expected JSON array")
		case d.Len() != array.Dimensions[depth].Length:
			return sqlerr.New(sqlerr.InvalidTextRepresentation, "malformed JSON array").
				WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")
		}
		for element := range d.Elements() {
			if err := read(element, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	if err := read(d, 0); err != nil {
		return err
	}
	array.Items = elements.Items()
	v.AppendWord(0)
	return v.SetArray(v.Len()-1, array)
}
