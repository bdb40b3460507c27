package types

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// PostgreSQL's limits on an array.
const (
	MaxDimensions = 6
	maxElements   = 1<<27 - 1
)

// Dimension is the subscripts of an array along one axis.
type Dimension struct{ Lower, Length int }

// Upper returns the last subscript.
func (d Dimension) Upper() int { return d.Lower + d.Length - 1 }

// ArrayValue is an array taken apart. A vector holds the number of dimensions
// in a byte, the lower bound and length of each as varints, and the items.
type ArrayValue struct {
	// Dimensions is empty for an array without elements.
	Dimensions []Dimension
	// Items are the elements, the last subscript varying fastest: see AppendItem.
	Items []byte
}

// ListOf returns the array of n items that is subscripted from 1.
func ListOf(items []byte, n int) ArrayValue {
	if n == 0 {
		return ArrayValue{}
	}
	return ArrayValue{[]Dimension{{1, n}}, items}
}

// Len returns the number of elements, or maxElements+1 if there would be more.
func (a ArrayValue) Len() int {
	count := min(len(a.Dimensions), 1)
	for _, dimension := range a.Dimensions {
		count = min(count*dimension.Length, maxElements+1)
	}
	return count
}

// Validate returns an error unless an array may have a's dimensions.
func (a ArrayValue) Validate() error {
	if len(a.Dimensions) > MaxDimensions {
		return tooManyDimensions(len(a.Dimensions))
	}
	for _, dimension := range a.Dimensions {
		if dimension.Length < 0 || a.Len() > maxElements {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxElements)
		}
	}
	for _, dimension := range a.Dimensions {
		if dimension.Lower+dimension.Length > math.MaxInt32 {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "array lower bound is too large: %d", dimension.Lower)
		}
	}
	return nil
}

func tooManyDimensions(count int) error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", count, MaxDimensions)
}

// SetArray stores a in a row, or fails if it is too large. Its items must fit
// the vector's element type already, and must not lie in the spare room of Data.
func (v *Vector) SetArray(row int, a ArrayValue) error {
	if err := a.Validate(); err != nil {
		return err
	}
	if a.Len() == 0 {
		a = ArrayValue{}
	}
	data := append(v.Data, byte(len(a.Dimensions)))
	for _, dimension := range a.Dimensions {
		data = binary.AppendVarint(binary.AppendVarint(data, int64(dimension.Lower)), int64(dimension.Length))
	}
	v.SetTail(row, append(data, a.Items...))
	return nil
}

// DecodeArray is the inverse of SetArray. The result borrows the items.
func DecodeArray(encoded []byte) ArrayValue {
	return DecodeArrayInto(make([]Dimension, 0, encoded[0]), encoded)
}

// DecodeArrayInto is DecodeArray with an empty slice whose room it may use.
func DecodeArrayInto(room []Dimension, encoded []byte) ArrayValue {
	a := ArrayValue{Dimensions: slices.Grow(room, int(encoded[0]))[:encoded[0]], Items: encoded[1:]}
	next := func() int {
		value, length := binary.Varint(a.Items)
		a.Items = a.Items[length:]
		return int(value)
	}
	for i := range a.Dimensions {
		a.Dimensions[i] = Dimension{Lower: next(), Length: next()}
	}
	return a
}

// Elements returns the elements, which have the given type. They borrow a's bytes.
func (a ArrayValue) Elements(element Type) *Vector {
	v := &Vector{Type: element}
	v.borrowItems(a.Items, a.Len())
	return v
}

// Items returns every row of v as an item.
func (v *Vector) Items() (items []byte) {
	for row := range v.Len() {
		items = AppendItem(items, v, row)
	}
	return items
}

// AppendNested writes the elements with commas between, and brackets around each dimension.
func (a ArrayValue) AppendNested(dst []byte, open, end byte, element func(dst []byte, i int) []byte) []byte {
	next := 0
	var write func(dimensions []Dimension)
	write = func(dimensions []Dimension) {
		dst = append(dst, open)
		for i := 0; len(dimensions) > 0 && i < dimensions[0].Length; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			if len(dimensions) > 1 {
				write(dimensions[1:])
			} else {
				dst = element(dst, next)
				next++
			}
		}
		dst = append(dst, end)
	}
	write(a.Dimensions)
	return dst
}
