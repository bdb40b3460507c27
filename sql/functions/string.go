package functions

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"runtime/debug"
	"slices"
	"unicode/utf8"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// maxStringBytes is the longest value that PostgreSQL can allocate.
const maxStringBytes = 1<<30 - 5

var (
	errTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large")
	space      = []byte(" ")
)

func stringFunctions() []*Function {
	rewriting := func(name string, f func(dst, s []byte) []byte) *Function {
		return contextual1(name, text, text, func(c *Call, s []byte) ([]byte, error) { return f(c.scratch(), s), nil }).infallible()
	}
	family := []*Function{
		total1("length", text, integer, characterCount),
		total1("length", bytea, integer, byteCount),
		total1("char_length", text, integer, characterCount),
		total1("octet_length", sqlType[[]byte]{kind: types.Char, get: text.get}, integer, byteCount),
		rewriting("lower", appendLower),
		rewriting("upper", appendUpper),
		rewriting("initcap", appendCapitalised),
		rewriting("reverse", appendReversed),
		total2("starts_with", text, text, boolean, bytes.HasPrefix),
		contextual3("replace", text, text, text, text, replace),
		contextual3("translate", text, text, text, text, translate),
		contextual2("repeat", text, integer, text, repeat),
	}
	for _, t := range []sqlType[[]byte]{text, bytea} {
		family = append(family,
			total1("octet_length", t, integer, byteCount),
			partial1("bit_length", t, integer, func(s []byte) (int64, error) { return fitInteger(types.Int4, 8*byteCount(s), true) }))
	}
	for name, onLeft := range map[string]bool{"lpad": true, "rpad": false} {
		padded := func(c *Call, s []byte, length int64, fill []byte) ([]byte, error) {
			return pad(c.scratch(), s, length, fill, onLeft)
		}
		family = append(family,
			contextual3(name, text, integer, text, text, padded),
			contextual2(name, text, integer, text, func(c *Call, s []byte, length int64) ([]byte, error) { return padded(c, s, length, space) }))
	}
	return family
}

// characterCount counts the bytes that continue no character, eight at a time.
func characterCount(s []byte) int64 {
	count := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		count -= bits.OnesCount64(word &^ (word << 1) & (eachByte * 0x80))
	}
	for _, c := range s {
		count -= int(bit(!utf8.RuneStart(c)))
	}
	return int64(count)
}

// eachByte times a byte is a word of eight of it.
const eachByte = 0x0101010101010101

func byteCount(s []byte) int64 { return int64(len(s)) }

func isLetter(c byte) bool       { return c|0x20-'a' < 26 }
func isDigit(c byte) bool        { return c-'0' <= 9 }
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) }

// inCase changes only ASCII letters, as the C locale does.
func inCase(c byte, upper bool) byte {
	switch {
	case !isLetter(c):
		return c
	case upper:
		return c &^ 0x20
	}
	return c | 0x20
}

func appendLower(dst, s []byte) []byte { return appendInOtherCase(dst, s, 'A') }
func appendUpper(dst, s []byte) []byte { return appendInOtherCase(dst, s, 'a') }

// appendInOtherCase changes the case of the 26 letters from a on.
func appendInOtherCase(dst, s []byte, a byte) []byte {
	dst = slices.Grow(dst, len(s))
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64(s)
		fromA := word&(eachByte*0x7f) + eachByte*uint64(0x80-a)
		letters := fromA &^ (word&(eachByte*0x7f) + eachByte*uint64(0x80-a-26)) &^ word & (eachByte * 0x80)
		dst = binary.LittleEndian.AppendUint64(dst, word^letters>>2)
	}
	for _, c := range s {
		dst = append(dst, c^byte(bit(c-a < 26))<<5)
	}
	return dst
}

func appendCapitalised(dst, s []byte) []byte {
	for i, c := range s {
		dst = append(dst, inCase(c, i == 0 || !isAlphanumeric(s[i-1])))
	}
	return dst
}

func appendReversed(dst, s []byte) []byte {
	for len(s) > 0 {
		_, size := utf8.DecodeLastRune(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst
}

func cutCharacter(s []byte) (character, rest []byte) {
	_, size := utf8.DecodeRune(s)
	return s[:size], s[size:]
}

func replace(c *Call, s, from, to []byte) ([]byte, error) {
	if len(from) == 0 {
		return s, nil
	}
	if len(to) > len(from) && len(s)+bytes.Count(s, from)*(len(to)-len(from)) > maxStringBytes {
		return nil, errTooLong
	}
	for result := c.scratch(); ; {
		before, after, found := bytes.Cut(s, from)
		if result = append(result, before...); !found {
			return result, nil
		}
		result, s = append(result, to...), after
	}
}

func translate(c *Call, s, from, to []byte) ([]byte, error) {
	if len(s)*utf8.UTFMax > maxStringBytes {
		return nil, errTooLong
	}
	result := c.scratch()
	for len(s) > 0 {
		var character []byte
		character, s = cutCharacter(s)
		if at := bytes.Index(from, character); at >= 0 {
			character, _ = cutCharacter(to[types.CharacterOffset(to, characterCount(from[:at])):])
		}
		result = append(result, character...)
	}
	return result, nil
}

func repeat(c *Call, s []byte, count int64) ([]byte, error) {
	if count*byteCount(s) > maxStringBytes {
		return nil, errTooLong
	}
	if err := checkFits(count * byteCount(s)); err != nil {
		return nil, err
	}
	return appendRepeated(c.scratch(), s, count), nil
}

// checkFits refuses a value that would take the process past its memory limit in one go, with the copies that are made of it.
func checkFits(bytes int64) error {
	const small, copies = 4 << 20, 4
	if bytes <= small || bytes <= debug.SetMemoryLimit(-1)/copies {
		return nil
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail("A value of %d bytes is too large for the budget.", bytes).WithHint("Raise --memory.")
}

func appendRepeated(dst, s []byte, count int64) []byte {
	for ; count > 0 && len(s) > 0; count-- {
		dst = append(dst, s...)
	}
	return dst
}

func pad(dst, s []byte, length int64, fill []byte, onLeft bool) ([]byte, error) {
	s = s[:types.CharacterOffset(s, length)]
	if len(fill) == 0 {
		return s, nil
	}
	if length*utf8.UTFMax > maxStringBytes {
		return nil, errTooLong
	}
	if err := checkFits(length); err != nil {
		return nil, err
	}
	if !onLeft {
		dst, s, length = append(dst, s...), nil, length-characterCount(s)
	}
	missing, fillLength := max(length-characterCount(s), 0), characterCount(fill)
	dst = appendRepeated(dst, fill, missing/fillLength)
	dst = append(dst, fill[:types.CharacterOffset(fill, missing%fillLength)]...)
	return append(dst, s...), nil
}
