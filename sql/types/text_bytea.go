package types

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func appendByteaText(dst, value []byte) []byte {
	return hex.AppendEncode(append(dst, `\x`...), value)
}

func appendParsedBytea(dst []byte, text string) ([]byte, error) {
	if digits, isHex := strings.CutPrefix(text, `\x`); isHex {
		return AppendDecodedHex(dst, digits)
	}
	return AppendDecodedEscapes(dst, text)
}

// AppendDecodedHex appends the bytes spelled by pairs of hexadecimal digits,
// which white space may separate.
func AppendDecodedHex(dst []byte, text string) ([]byte, error) {
	var pending byte
	odd := false
	for i := range len(text) {
		c := text[i]
		switch {
		case isDigit(c):
			pending = pending<<4 | (c - '0')
		case c|0x20-'a' < 6:
			pending = pending<<4 | (c | 0x20 - 'a' + 10)
		case !odd && (c == ' ' || c == '\n' || c == '\t' || c == '\r'):
			continue
		default:
			character, _ := utf8.DecodeRuneInString(text[i:])
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, character)
		}
		if odd = !odd; !odd {
			dst = append(dst, pending)
		}
	}
	if odd {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return dst, nil
}

// AppendDecodedEscapes appends the bytes of bytea's escape format, in which a
// backslash precedes another backslash or three octal digits.
func AppendDecodedEscapes(dst []byte, text string) ([]byte, error) {
	for {
		plain, rest, escaped := strings.Cut(text, `\`)
		dst = append(dst, plain...)
		if !escaped {
			return dst, nil
		}
		if strings.HasPrefix(rest, `\`) {
			dst, text = append(dst, '\\'), rest[1:]
			continue
		}
		value, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return nil, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, text = append(dst, byte(value)), rest[3:]
	}
}
