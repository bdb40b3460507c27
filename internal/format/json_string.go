package format

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// string checks the string at i, and reports whether it has escapes.
func (s *scanner) string(i int) (end int, escaped bool) {
	data := s.data
	for i++; i < len(data); i++ {
		switch c := data[i]; {
		case c > '\\' || c > '"' && c < '\\':
		case c == '"':
			return i + 1, escaped
		case c < ' ':
			return s.expected(i, "a closing quote"), false
		case c == '\\':
			escaped = true
			if i++; s.is(i, 'u') {
				for range 4 {
					if i++; i >= len(data) || strings.IndexByte("0123456789abcdefABCDEF", data[i]) < 0 {
						return s.expected(i, "a hexadecimal digit"), false
					}
				}
			} else if i >= len(data) || strings.IndexByte(escapeLetters, data[i]) < 0 {
				return s.expected(i, "an escape"), false
			}
		}
	}
	return s.expected(i, "a closing quote"), false
}

// text reads the string at i, and for the outermost object returns its value.
func (s *scanner) text(i, depth int) (int, []byte) {
	end, escaped := s.string(i)
	if end < 0 {
		return -1, nil
	}
	text := s.data[i+1 : end-1]
	if !escaped || depth > 1 {
		return end, text
	}
	r := s.record
	start := len(r.scratch)
	for slash := bytes.IndexByte(text, '\\'); slash >= 0; slash = bytes.IndexByte(text, '\\') {
		r.scratch, text = append(r.scratch, text[:slash]...), text[slash:]
		if text[1] != 'u' {
			r.scratch, text = append(r.scratch, escapedBytes[strings.IndexByte(escapeLetters, text[1])]), text[2:]
			continue
		}
		var code rune
		if code, text = unescapeRune(text); code == 0 {
			r.problem = `the record has \u0000 or half a surrogate pair, which text cannot store`
		}
		r.scratch = utf8.AppendRune(r.scratch, code)
	}
	r.scratch = append(r.scratch, text...)
	return end, r.scratch[start:]
}

// unescapeRune reads a checked \u escape, or a pair. Half a pair gives 0.
func unescapeRune(text []byte) (rune, []byte) {
	unit := func(escape []byte) rune {
		value, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
		return rune(value)
	}
	first, rest := unit(text), text[6:]
	if !utf16.IsSurrogate(first) {
		return first, rest
	}
	if bytes.HasPrefix(rest, []byte(`\u`)) {
		if code := utf16.DecodeRune(first, unit(rest)); code != utf8.RuneError {
			return code, rest[6:]
		}
	}
	return 0, rest
}
