package functions

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")

// sequence is text, which is counted in characters, or bytea or a bit string, in bytes.
type sequence struct {
	sqlType[[]byte]
	count func(s []byte) int64
	// offset returns the bytes in the first n elements, for any n.
	offset func(s []byte, n int64) int
}

var (
	characters = sequence{text, characterCount, types.CharacterOffset}
	octets     = sequence{bytea, byteCount, func(s []byte, n int64) int { return int(min(max(n, 0), byteCount(s))) }}
)

func substringFunctions() []*Function {
	family := []*Function{
		total2("strpos", text, text, integer, characters.position),
		total2("left", text, integer, text, left),
		total2("right", text, integer, text, right),
		partial3("split_part", text, text, integer, text, splitPart),
	}
	for _, q := range []sequence{characters, octets} {
		family = slices.Concat(family, q.trimFunctions(), q.partFunctions("substr", "substring"))
		family = append(family, total2("position", q.sqlType, q.sqlType, integer, q.position))
	}
	return family
}

// partFunctions returns overlay, and substring under the given names.
func (q sequence) partFunctions(names ...string) (family []*Function) {
	t := q.sqlType
	for _, name := range names {
		family = append(family, total2(name, t, integer, t, q.from), partial3(name, t, integer, integer, t, q.slice))
	}
	return append(family,
		contextual3("overlay", t, t, integer, t, func(c *Call, s, placed []byte, start int64) ([]byte, error) {
			return q.overlay(c.scratch(), s, placed, start, q.count(placed))
		}),
		rowwise("overlay", kinds(t.kind, t.kind, types.Int4, types.Int4), t, func(c *Call, row int) ([]byte, error) {
			return q.overlay(c.scratch(), c.Args[0].Bytes(row), c.Args[1].Bytes(row), c.Args[2].Words[row], c.Args[3].Words[row])
		}))
}

func (q sequence) trimFunctions() []*Function {
	var family []*Function
	for name, trim := range map[string]func(s, set []byte) []byte{
		"ltrim": q.trimLeft,
		"rtrim": q.trimRight,
		"btrim": func(s, set []byte) []byte { return q.trimRight(q.trimLeft(s, set), set) },
	} {
		family = append(family, total2(name, q.sqlType, q.sqlType, q.sqlType, trim))
		if q.kind == types.Text {
			family = append(family, total1(name, text, text, func(s []byte) []byte { return trim(s, space) }))
		}
	}
	return family
}

func (q sequence) trimLeft(s, set []byte) []byte {
	for len(s) > 0 && bytes.Contains(set, s[:q.offset(s, 1)]) {
		s = s[q.offset(s, 1):]
	}
	return s
}

func (q sequence) trimRight(s, set []byte) []byte {
	for len(s) > 0 {
		last := len(s) - 1
		for q.kind == types.Text && !utf8.RuneStart(s[last]) {
			last--
		}
		if !bytes.Contains(set, s[last:]) {
			break
		}
		s = s[:last]
	}
	return s
}

func (q sequence) from(s []byte, start int64) []byte { return s[q.offset(s, start-1):] }

func (q sequence) slice(s []byte, start, length int64) ([]byte, error) {
	if length < 0 {
		return nil, errNegativeLength
	}
	return q.from(s[:q.offset(s, start-1+length)], start), nil
}

func (q sequence) position(s, wanted []byte) int64 {
	at := bytes.Index(s, wanted)
	if at < 0 {
		return 0
	}
	return q.count(s[:at]) + 1
}

func (q sequence) overlay(dst, s, placed []byte, start, length int64) ([]byte, error) {
	if start <= 0 {
		return nil, errNegativeLength
	}
	end, err := fitInteger(types.Int4, start+length, true)
	dst = append(append(dst, s[:q.offset(s, start-1)]...), placed...)
	return append(dst, q.from(s, end)...), err
}

func left(s []byte, n int64) []byte {
	if n < 0 {
		n += characterCount(s)
	}
	return s[:types.CharacterOffset(s, n)]
}

func right(s []byte, n int64) []byte {
	if n >= 0 {
		n -= characterCount(s)
	}
	return s[types.CharacterOffset(s, -n):]
}

func splitPart(s, delimiter []byte, n int64) ([]byte, error) {
	switch {
	case n == 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case len(delimiter) == 0 && (n == 1 || n == -1):
		return s, nil
	case len(delimiter) == 0:
		return nil, nil
	case n < 0:
		n += int64(bytes.Count(s, delimiter)) + 2
	}
	if len(delimiter) == 1 && n > 0 {
		return nthField(s, delimiter[0], n), nil
	}
	for found := true; found && n > 0; n-- {
		var field []byte
		if field, s, found = bytes.Cut(s, delimiter); n == 1 {
			return field, nil
		}
	}
	return nil, nil
}

// nthField counts from 1. It passes over eight bytes at a time, however many delimiters they have.
func nthField(s []byte, delimiter byte, n int64) []byte {
	const low = eachByte * 0x7f
	start, i := 0, 0
	for ; i+8 <= len(s); i += 8 {
		other := binary.LittleEndian.Uint64(s[i:]) ^ eachByte*uint64(delimiter)
		for found := ^(other&low + low | other | low); found != 0; found &= found - 1 {
			at := i + bits.TrailingZeros64(found)>>3
			if n--; n == 0 {
				return s[start:at]
			}
			start = at + 1
		}
	}
	for ; i < len(s); i++ {
		if s[i] == delimiter {
			if n--; n == 0 {
				return s[start:i]
			}
			start = i + 1
		}
	}
	if n > 1 {
		return nil
	}
	return s[start:]
}
