package types

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// This file has the types of PostgreSQL's catalogs.

// MaxNameLength is the most bytes that a name holds.
const MaxNameLength = 63

// IsReference reports whether k is regclass or one of its kin.
func (k Kind) IsReference() bool { return k >= RegClass && k <= RegRole }

// IsReference reports whether t's kind is regclass or one of its kin.
func (t Type) IsReference() bool { return t.Kind.IsReference() }

// Reference returns a value of a kind that IsReference: an object id, and the name
// that the object has for the statement. Without a name it is written as a number.
// Text that has not yet been looked up has only the name.
func Reference(oid uint32, name string) Value {
	return Value{Bytes: string(binary.BigEndian.AppendUint32(nil, oid)) + name}
}

// ReferencedOID returns the object id in the bytes of a Reference.
func ReferencedOID(value []byte) uint32 { return binary.BigEndian.Uint32(value) }

func appendReferenceText(dst, value []byte) []byte {
	switch oid, name := ReferencedOID(value), value[4:]; {
	case len(name) > 0:
		return append(dst, name...)
	case oid == 0:
		return append(dst, '-')
	default:
		return strconv.AppendUint(dst, uint64(oid), 10)
	}
}

// parseOID takes a negative number for the unsigned one with the same bits.
func parseOID(text string, kind Kind) (int64, error) {
	negative, digits := cutSign(trimSpace(text))
	if number, rest := cutDigits(digits); number == "" || rest != "" {
		return 0, invalidSyntax(kind, text)
	}
	value, err := strconv.ParseUint(digits, 10, 32)
	if err != nil || negative && value > -math.MinInt32 {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, kind)
	}
	if negative {
		value = -value
	}
	return int64(uint32(value)), nil
}

// CutName returns as many whole characters of text as a name holds.
func CutName(text []byte) []byte {
	end := min(len(text), MaxNameLength)
	for end < len(text) && text[end]&0xc0 == 0x80 {
		end--
	}
	return text[:end]
}

// ByteOf returns the "char" that a text stands for: its first byte, or an octal escape.
func ByteOf(text []byte) int64 {
	if len(text) == 4 && text[0] == '\\' {
		if value, err := strconv.ParseUint(string(text[1:]), 8, 16); err == nil {
			return int64(byte(value))
		}
	}
	if len(text) == 0 {
		return 0
	}
	return int64(text[0])
}

func appendByteText(dst []byte, word int64) []byte {
	switch {
	case word == 0:
		return dst
	case word < 0x80:
		return append(dst, byte(word))
	}
	return strconv.AppendInt(append(dst, '\\'), word, 8)
}

// Int2Vector and OIDVector are arrays that start at subscript 0 and are written
// with spaces between their elements.
var (
	Int2Vector = Type{Kind: Array, parts: &structure{element: Of(Int2), name: "int2vector", id: 22}}
	OIDVector  = Type{Kind: Array, parts: &structure{element: Of(OID), name: "oidvector", id: 30}}
)

// IsVector reports whether t is Int2Vector or OIDVector.
func (t Type) IsVector() bool { return t == Int2Vector || t == OIDVector }

// Named returns the built-in type with a name in PostgreSQL's catalog, such as int4 or _int4.
func Named(name string) (Type, bool) {
	for _, vector := range [...]Type{Int2Vector, OIDVector} {
		if vector.parts.name == name {
			return vector, true
		}
	}
	name, isArray := strings.CutPrefix(name, "_")
	kind, known := KindByName(name)
	if isArray {
		return ArrayOf(Of(kind)), known && kinds[kind].arrayOID != 0
	}
	return Of(kind), known && kind != Unknown
}

func (v *Vector) setVectorText(row int, text string) error {
	elements := Vector{Type: v.Type.Element()}
	for field := range strings.FieldsSeq(text) {
		if err := elements.AppendText([]byte(field), nil); err != nil {
			return err
		}
	}
	return v.SetArray(row, ArrayValue{[]Dimension{{0, elements.Len()}}, elements.Items()})
}

func appendVectorText(dst []byte, elements *Vector) []byte {
	for i := range elements.Len() {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = strconv.AppendInt(dst, elements.Words[i], 10)
	}
	return dst
}
