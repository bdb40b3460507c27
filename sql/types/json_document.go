package types

import (
	"bytes"
	"iter"
)

// Document is valid JSON text with no space around it: a json or jsonb value,
// or any value within one. The parts of a jsonb are in normal form themselves.
type Document []byte

// DocumentOf returns the document that a json or jsonb value holds.
func DocumentOf(value []byte) Document { return bytes.TrimSpace(value) }

// Shape is what a Document is at its top. Shapes are listed as jsonb sorts them.
type Shape uint8

// The shapes.
const (
	NullShape Shape = iota
	StringShape
	NumberShape
	BooleanShape
	ArrayShape
	ObjectShape
)

// String returns the name that json_typeof gives.
func (s Shape) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[s]
}

// IsScalar reports whether s is neither an array nor an object.
func (s Shape) IsScalar() bool { return s < ArrayShape }

// Shape returns what d is.
func (d Document) Shape() Shape {
	switch d[0] {
	case 'n':
		return NullShape
	case '"':
		return StringShape
	case 't', 'f':
		return BooleanShape
	case '[':
		return ArrayShape
	case '{':
		return ObjectShape
	}
	return NumberShape
}

// Text returns the characters of a string, and any other value as it is. A
// json, unlike a jsonb, can hold escapes that stand for no text: CheckEscapes
// must have passed.
func (d Document) Text() []byte {
	if d[0] != '"' {
		return d
	}
	text := d[1 : len(d)-1]
	if bytes.IndexByte(text, '\\') >= 0 {
		text, _ = appendUnescaped(nil, text)
	}
	return text
}

// CheckEscapes returns an error unless every string in d can be text.
func (d Document) CheckEscapes() error {
	if !bytes.Contains(d, []byte(`\u`)) {
		return nil
	}
	// Backslashes occur only in strings, so d can be read as if it were one.
	_, err := appendUnescaped(nil, d)
	return err
}

// Number returns the value of a number in a jsonb.
func (d Document) Number() Decimal {
	number, _ := ParseDecimal(string(d)) // Its normal form was written from a numeric.
	return number
}

// Elements yields those of an array. For an object it yields each key, as a
// string, and then its value.
func (d Document) Elements() iter.Seq[Document] {
	return func(yield func(Document) bool) {
		for rest := trimJSONSpace(d[1:]); len(rest) > 1; {
			length := valueLength(rest)
			if !yield(Document(rest[:length:length])) {
				return
			}
			rest = trimJSONSpace(trimJSONSpace(rest[length:])[1:])
		}
	}
}

// Members yields the characters of each key of an object, with its value.
func (d Document) Members() iter.Seq2[[]byte, Document] {
	return func(yield func([]byte, Document) bool) {
		var key Document
		for part := range d.Elements() {
			if key == nil {
				key = part
				continue
			}
			if !yield(key.Text(), part) {
				return
			}
			key = nil
		}
	}
}

// Len returns the number of an array's elements or an object's members.
func (d Document) Len() (count int) {
	for range d.Elements() {
		count++
	}
	if d.Shape() == ObjectShape {
		return count / 2
	}
	return count
}

// Member returns the last value with a key, or nil if d is no object with one.
func (d Document) Member(key []byte) (found Document) {
	if d.Shape() == ObjectShape {
		for name, value := range d.Members() {
			if bytes.Equal(name, key) {
				found = value
			}
		}
	}
	return found
}

// Element returns the one at an index, which counts from the end if it is
// negative, or nil if d is no array with one.
func (d Document) Element(index int64) Document {
	if d.Shape() != ArrayShape {
		return nil
	}
	if index < 0 {
		index += int64(d.Len())
	}
	for element := range d.Elements() {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

// valueLength measures the valid JSON value that text starts with.
func valueLength(text []byte) int {
	if first := text[0]; first != '"' && first != '[' && first != '{' {
		return wordLength(text)
	}
	for i, depth := 0, 0; ; i++ {
		switch text[i] {
		case '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
}

// appendKey appends bytes that sort as a jsonb does. At the top, and only
// there, PostgreSQL puts an empty array before every scalar.
func (d Document) appendKey(dst []byte) []byte {
	if string(d) == "[]" {
		return dst
	}
	return d.appendNestedKey(dst)
}

func (d Document) appendNestedKey(dst []byte) []byte {
	shape := d.Shape()
	dst = append(dst, 1+byte(shape))
	switch shape {
	case StringShape:
		return appendStringKey(dst, d.Text())
	case NumberShape:
		return appendDecimalKey(dst, d.Number())
	case NullShape, BooleanShape:
		return append(dst, d[0])
	}
	dst = AppendWordKey(dst, int64(d.Len()))
	for part := range d.Elements() {
		dst = part.appendNestedKey(dst)
	}
	return dst
}
