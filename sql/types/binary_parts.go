package types

import (
	"encoding/binary"
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func (a ArrayValue) appendBinary(dst []byte, element Type) []byte {
	elements := a.Elements(element)
	dst = appendInt32s(dst, len(a.Dimensions), min(len(elements.Nulls), 1), int(element.OID()))
	for _, dimension := range a.Dimensions {
		dst = appendInt32s(dst, dimension.Length, dimension.Lower)
	}
	for i := range elements.Len() {
		dst = appendBinaryPart(dst, elements, i)
	}
	return dst
}

func appendRowBinary(dst []byte, fields []Vector) []byte {
	dst = appendInt32s(dst, len(fields))
	for i := range fields {
		dst = appendBinaryPart(appendInt32s(dst, int(fields[i].Type.OID())), &fields[i], 0)
	}
	return dst
}

func appendInt32s(dst []byte, values ...int) []byte {
	for _, value := range values {
		dst = binary.BigEndian.AppendUint32(dst, uint32(value))
	}
	return dst
}

// appendBinaryPart appends a value after its length, which is -1 for NULL.
func appendBinaryPart(dst []byte, v *Vector, row int) []byte {
	start := len(dst)
	if dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32); !v.IsNull(row) {
		dst = FormatBinary(dst, v, row)
		binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	}
	return dst
}

// partReader reads the binary form of an array or row. It keeps the first error.
type partReader struct {
	rest  []byte
	items []byte
	err   error
}

func (r *partReader) failIf(failed bool, err error) {
	if failed && r.err == nil {
		r.err = err
	}
}

func (r *partReader) int32() int {
	if r.failIf(len(r.rest) < 4, errBinaryShort); r.err != nil {
		return 0
	}
	value := int32(binary.BigEndian.Uint32(r.rest))
	r.rest = r.rest[4:]
	return int(value)
}

func (r *partReader) expectType(t Type) {
	if oid := uint32(r.int32()); oid != t.OID() {
		r.failIf(true, sqlerr.New(sqlerr.DatatypeMismatch, "binary data has type %d instead of expected %d (%s)", oid, t.OID(), t.Plain()))
	}
}

// item reads a value, with v as room to work in.
func (r *partReader) item(v *Vector) {
	length := r.int32()
	if r.failIf(length < -1 || length > len(r.rest), errBinaryShort); r.err != nil {
		return
	}
	if v.Reset(); length < 0 {
		v.AppendNull()
	} else if r.err, r.rest = v.AppendBinary(r.rest[:length]), r.rest[length:]; r.err != nil {
		return
	}
	r.items = AppendItem(r.items, v, 0)
}

func (v *Vector) setArrayBinary(row int, data []byte) error {
	r, element := partReader{rest: data}, Vector{Type: v.Type.Element()}
	count, hasNulls := r.int32(), r.int32()
	r.failIf(count < 0 || hasNulls>>1 != 0, errBinaryLong)
	r.failIf(count > MaxDimensions, tooManyDimensions(count))
	r.expectType(element.Type)
	var array ArrayValue
	for i := 0; i < count && r.err == nil; i++ {
		array.Dimensions = append(array.Dimensions, Dimension{Length: r.int32(), Lower: r.int32()})
	}
	r.failIf(true, array.Validate())
	for left := array.Len(); left > 0 && r.err == nil; left-- {
		r.item(&element)
	}
	if r.failIf(len(r.rest) > 0, errBinaryLong); r.err != nil {
		return r.err
	}
	array.Items = r.items
	return v.SetArray(row, array)
}

func (v *Vector) setRowBinary(row int, data []byte) error {
	r, fields := partReader{rest: data}, v.Type.Fields()
	r.failIf(v.Type.parts == nil, errAnonymousRow)
	count := r.int32()
	r.failIf(count != len(fields), sqlerr.New(sqlerr.DatatypeMismatch, "wrong number of columns: %d, expected %d", count, len(fields)))
	for _, field := range fields {
		r.expectType(field.Type)
		r.item(&Vector{Type: field.Type})
	}
	if r.failIf(len(r.rest) > 0, errBinaryLong); r.err == nil {
		v.SetBytes(row, r.items)
	}
	return r.err
}
