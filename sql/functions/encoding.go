package functions

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// encoding is a format of encode and decode.
type encoding struct {
	encode func(dst, data []byte) []byte
	decode func(dst []byte, encoded string) ([]byte, error)
}

var encodings = map[string]encoding{
	"hex":    {hex.AppendEncode, types.AppendDecodedHex},
	"base64": {appendBase64, appendDecodedBase64},
	"escape": {appendEscaped, types.AppendDecodedEscapes},
}

func encodingFunctions() []*Function {
	digest := func(c *Call, data []byte) ([]byte, error) {
		sum := md5.Sum(data)
		return hex.AppendEncode(c.scratch(), sum[:]), nil
	}
	return []*Function{
		total1("ascii", text, integer, firstCodePoint),
		contextual1("chr", integer, text, character),
		contextual1("md5", text, text, digest).infallible(),
		contextual1("md5", bytea, text, digest).infallible(),
		contextual2("encode", bytea, text, text, func(c *Call, data, name []byte) ([]byte, error) {
			format, err := cached(c, name, encodingByName)
			if err != nil {
				return nil, err
			}
			return format.encode(c.scratch(), data), nil
		}),
		contextual2("decode", text, text, bytea, func(c *Call, encoded, name []byte) ([]byte, error) {
			format, err := cached(c, name, encodingByName)
			if err != nil {
				return nil, err
			}
			return format.decode(c.scratch(), string(encoded))
		}),
	}
}

func encodingByName(name string) (encoding, error) {
	format, known := encodings[strings.ToLower(name)]
	if !known {
		return format, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized encoding: "%s"`, name).
			WithHint("Use hex, base64 or escape.")
	}
	return format, nil
}

func firstCodePoint(s []byte) int64 {
	if len(s) == 0 {
		return 0
	}
	first, _ := utf8.DecodeRune(s)
	return int64(first)
}

func character(c *Call, code int64) ([]byte, error) {
	switch {
	case code < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case code == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > utf8.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return utf8.AppendRune(c.scratch(), rune(code)), nil
}

// appendBase64 ends each full line of 76 characters with a newline.
func appendBase64(dst, data []byte) []byte {
	const bytesPerLine = 57
	for ; len(data) >= bytesPerLine; data = data[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, data[:bytesPerLine]), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, data)
}

// base64Blanks removes the white space that Go's decoder does not skip.
var base64Blanks = strings.NewReplacer(" ", "", "\t", "")

func appendDecodedBase64(dst []byte, encoded string) ([]byte, error) {
	dst, err := base64.StdEncoding.AppendDecode(dst, []byte(base64Blanks.Replace(encoded)))
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "invalid base64 sequence").
			WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
	}
	return dst, nil
}

func appendEscaped(dst, data []byte) []byte {
	for _, b := range data {
		switch {
		case b == 0 || b >= utf8.RuneSelf:
			dst = fmt.Appendf(dst, `\%03o`, b)
		case b == '\\':
			dst = append(dst, b, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}
