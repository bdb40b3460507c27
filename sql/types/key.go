package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// The first byte of a key. Integers use the 18 values around keyZero, by length.
const (
	keyNullFirst = 0x00
	keyValue     = 0x01
	keyZero      = 0x80
	keyNull      = 0xff
)

// The first byte of a numeric key.
const (
	keyMinusInfinity = keyValue + iota
	keyNegative
	keyNumericZero
	keyPositive
	keyPlusInfinity
	keyNaN
)

// AppendKey appends a row's key: bytes that are equal when the values are
// equal in SQL, and that sort as the values do, with NULL last. No key is a
// prefix of another, so keys concatenate. The integer kinds share one encoding,
// as do the float kinds, and text and varchar. A json, which SQL cannot compare,
// has the key of its text.
func AppendKey(dst []byte, v *Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, keyNull)
	}
	if kind := v.Type.Kind; !kind.IsBytes() && !kind.IsFloat() {
		return AppendWordKey(dst, v.Words[row])
	}
	return appendOtherKey(dst, v, row)
}

func appendOtherKey(dst []byte, v *Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case kind.IsFloat():
		return appendFloatKey(dst, math.Float64frombits(uint64(v.Words[row])))
	case kind == Numeric:
		return appendDecimalKey(dst, DecodeDecimal(v.Bytes(row)))
	case kind == Interval:
		days, micros := DecodeSpan(v.Bytes(row)).Length()
		return AppendWordKey(AppendWordKey(dst, days), micros)
	case kind == Char:
		return appendStringKey(dst, TrimPadding(v.Bytes(row)))
	case kind == Embedding:
		return appendStringKey(dst, Floats(v.Bytes(row)).orderedBytes())
	case kind == JSONB, kind == Array, kind == Row:
		// As a string, the key can be skipped without knowing its parts.
		return appendStringKey(dst, appendPartKeys(nil, v.Type, v.Bytes(row)))
	}
	return appendStringKey(dst, v.Bytes(row))
}

// appendPartKeys appends bytes that sort as a jsonb, an array or a row does.
func appendPartKeys(dst []byte, t Type, value []byte) []byte {
	switch t.Kind {
	case JSONB:
		return Document(value).appendKey(dst)
	case Row:
		for _, field := range t.FieldValues(value) {
			dst = AppendKey(dst, &field, 0)
		}
		return dst
	}
	array := DecodeArray(value)
	elements := array.Elements(t.Element())
	for i := range elements.Len() {
		dst = AppendKey(dst, elements, i)
	}
	dst = append(dst, keyNullFirst, byte(len(array.Dimensions)))
	for _, dimension := range array.Dimensions {
		dst = AppendWordKey(dst, int64(dimension.Length))
	}
	for _, dimension := range array.Dimensions {
		dst = AppendWordKey(dst, int64(dimension.Lower))
	}
	return dst
}

// AppendSortKey is AppendKey with a direction and a place for NULL.
func AppendSortKey(dst []byte, v *Vector, row int, descending, nullsFirst bool) []byte {
	if v.IsNull(row) {
		if nullsFirst {
			return append(dst, keyNullFirst)
		}
		return append(dst, keyNull)
	}
	start := len(dst)
	dst = AppendKey(dst, v, row)
	if descending {
		InvertKey(dst[start:])
	}
	return dst
}

// IsNullSortKey reports whether some sort keys begin with that of NULL.
func IsNullSortKey(keys []byte) bool { return keys[0] == keyNull || keys[0] == keyNullFirst }

// KeyIsExact reports whether a key determines its value. It does not where
// equal values can look different: 1.0 and 1.00, 0 and -0, 1 day and 24 hours.
func (k Kind) KeyIsExact() bool {
	const inexactKinds uint64 = 1<<Float4 | 1<<Float8 | 1<<Numeric | 1<<Interval | 1<<Char | 1<<JSONB | 1<<Array | 1<<Row | 1<<Embedding
	return inexactKinds>>(k&63)&1 == 0
}

// SplitKey returns the length of the first value in a concatenation of keys,
// which has the given kind, and whether it is NULL.
func SplitKey(key []byte, kind Kind) (length int, null bool) {
	switch {
	case key[0] == keyNull:
		return 1, true
	case kind.IsFloat():
		return 9, false
	case !kind.IsBytes():
		return wordKeyLength(key[0]), false
	case kind == Interval:
		days := wordKeyLength(key[0])
		return days + wordKeyLength(key[days]), false
	case kind != Numeric:
		return bytes.Index(key, []byte{0, 1}) + 2, false
	case key[0] == keyPositive:
		digits := 1 + wordKeyLength(key[1])
		return digits + bytes.IndexByte(key[digits:], 0) + 1, false
	case key[0] == keyNegative:
		digits := 1 + wordKeyLength(^key[1])
		return digits + bytes.IndexByte(key[digits:], 0xff) + 1, false
	}
	return 1, false
}

// AppendFromKey adds the first value of key as a row and returns the rest of
// key. The vector's kind must be one whose KeyIsExact.
func (v *Vector) AppendFromKey(key []byte) []byte {
	if key[0] == keyNull {
		v.AppendNull()
		return key[1:]
	}
	if !v.Type.Kind.IsBytes() {
		length, word := wordKeyLength(key[0]), int64(key[0]/keyZero)-1
		for _, b := range key[1:length] {
			word = word<<8 | int64(b)
		}
		v.AppendWord(word)
		return key[length:]
	}
	for data, rest := v.Data, key[1:]; ; {
		zero := bytes.IndexByte(rest, 0)
		if rest[zero+1] == 1 {
			v.AppendTail(append(data, rest[:zero]...))
			return rest[zero+2:]
		}
		data, rest = append(data, rest[:zero+1]...), rest[zero+2:]
	}
}

// AppendWordKey appends the key of an integer: a byte for its sign and length,
// then its significant bytes.
func AppendWordKey(dst []byte, word int64) []byte {
	sign := word >> 63
	length := (bits.Len64(uint64(word^sign)) + 7) >> 3
	end := len(dst) + 1 + length
	dst = append(dst, byte(keyZero+length)^byte(sign))
	return binary.BigEndian.AppendUint64(dst, uint64(word)<<(64-8*length))[:end]
}

func wordKeyLength(first byte) int {
	if first < keyZero {
		first = ^first
	}
	return 1 + int(first-keyZero)
}

func appendFloatKey(dst []byte, value float64) []byte {
	ordered := math.Float64bits(value)
	switch {
	case math.IsNaN(value):
		ordered = math.MaxUint64
	case value < 0:
		ordered = ^ordered
	default:
		ordered |= 1 << 63
	}
	return binary.BigEndian.AppendUint64(append(dst, keyValue), ordered)
}

// appendStringKey writes a zero byte as 00 ff, and ends with 00 01.
func appendStringKey(dst, value []byte) []byte {
	dst = append(dst, keyValue)
	for zero := bytes.IndexByte(value, 0); zero >= 0; zero = bytes.IndexByte(value, 0) {
		dst, value = append(append(dst, value[:zero+1]...), 0xff), value[zero+1:]
	}
	return append(append(dst, value...), 0, 1)
}

// appendDecimalKey writes the sign, the position of the point, and the digits
// without trailing zeros.
func appendDecimalKey(dst []byte, d Decimal) []byte {
	switch d.Form {
	case NaN:
		return append(dst, keyNaN)
	case PlusInfinity:
		return append(dst, keyPlusInfinity)
	case MinusInfinity:
		return append(dst, keyMinusInfinity)
	}
	var buffer [20]byte
	var digits []byte
	if d.Big == nil {
		digits = strconv.AppendInt(buffer[:0], d.Small, 10)
	} else {
		digits = d.Big.Append(nil, 10)
	}
	tag := byte(keyPositive)
	switch digits[0] {
	case '0':
		return append(dst, keyNumericZero)
	case '-':
		tag, digits = keyNegative, digits[1:]
	}
	dst = append(dst, tag)
	start := len(dst)
	dst = AppendWordKey(dst, int64(len(digits))-int64(d.Scale))
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), 0)
	if tag == keyNegative {
		InvertKey(dst[start:])
	}
	return dst
}

// InvertKey turns an ascending key into the descending one, and back.
func InvertKey(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
