package types

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
)

// FormatJSON appends a row, which may be NULL, as PostgreSQL's to_json writes it.
func FormatJSON(dst []byte, v *Vector, row int, zone *time.Location) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind.IsJSON():
		return append(dst, v.Bytes(row)...)
	case kind.IsString():
		return AppendJSONString(dst, v.Bytes(row))
	case kind == Array:
		array := DecodeArray(v.Bytes(row))
		elements := array.Elements(v.Type.Element())
		return array.AppendNested(dst, '[', ']', func(dst []byte, i int) []byte { return FormatJSON(dst, elements, i, zone) })
	case kind == Row:
		dst = append(dst, '{')
		for i, field := range v.Type.FieldValues(v.Bytes(row)) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(AppendJSONString(dst, []byte(v.Type.Fields()[i].Name)), ':')
			dst = FormatJSON(dst, &field, 0, zone)
		}
		return append(dst, '}')
	}
	var buffer [64]byte
	return appendScalarJSON(dst, v.Type.Kind, FormatText(buffer[:0], v, row, zone))
}

// FormatJSONLine is FormatJSON with spaces for the line breaks that a json may hold,
// and with an array of numbers, not a string, for an Embedding.
func FormatJSONLine(dst []byte, v *Vector, row int, zone *time.Location) []byte {
	if v.Type.Kind == Embedding && !v.IsNull(row) {
		return FormatText(dst, v, row, zone)
	}
	start := len(dst)
	if dst = FormatJSON(dst, v, row, zone); !v.Type.Comparable() {
		for i, c := range dst[start:] {
			if c == '\n' || c == '\r' {
				dst[start+i] = ' '
			}
		}
	}
	return dst
}

// appendScalarJSON takes a value's text form, which it may change.
func appendScalarJSON(dst []byte, kind Kind, text []byte) []byte {
	switch {
	case kind == Bool:
		return strconv.AppendBool(dst, text[0] == 't')
	case kind.IsInteger() || kind.IsFloat() || kind == Numeric:
		// NaN and the infinities end in a letter, and JSON has no such numbers.
		if text[len(text)-1] <= '9' {
			return append(dst, text...)
		}
	case kind == Timestamp || kind == TimestampTZ:
		text = isoTimestamp(text)
	}
	return AppendJSONString(dst, text)
}

// isoTimestamp puts a T between date and time, and gives an offset its minutes.
func isoTimestamp(text []byte) []byte {
	space := bytes.IndexByte(text, ' ')
	if space < 0 {
		return text
	}
	text[space] = 'T'
	text, beforeChrist := bytes.CutSuffix(text, []byte(" BC"))
	if sign := text[len(text)-3]; sign == '+' || sign == '-' {
		text = append(text, ":00"...)
	}
	if beforeChrist {
		text = append(text, " BC"...)
	}
	return text
}

var shortEscapes = [...]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', 0xff: 0}

// AppendJSONString appends text as a JSON string.
func AppendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
