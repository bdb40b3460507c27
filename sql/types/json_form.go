package types

import (
	"bytes"
	"fmt"
	"strconv"
)

// AppendJSON appends a value of a kind as PostgreSQL's to_json writes it, given
// its text form, which it may change.
func AppendJSON(dst []byte, kind Kind, text []byte) []byte {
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
	return appendJSONString(dst, text)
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

func appendJSONString(dst, text []byte) []byte {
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
