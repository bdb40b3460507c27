package types

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func parseInteger(text string, kind Kind) (int64, error) {
	negative, digits := cutSign(trimSpace(text))
	limit := uint64(kind.MaxInteger())
	if negative {
		limit++
	}
	var value uint64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, invalidSyntax(kind, text)
		}
		next := value*10 + uint64(digit)
		if next > limit || value > math.MaxInt64/10 {
			return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, kind)
		}
		value = next
	}
	switch {
	case digits == "":
		return 0, invalidSyntax(kind, text)
	case negative:
		return -int64(value), nil
	}
	return int64(value), nil
}

func parseBool(text string) (int64, error) {
	word := trimSpace(text)
	abbreviates := func(full string, least int) bool {
		return len(word) >= least && len(word) <= len(full) && equalsWord(word, full[:len(word)])
	}
	switch {
	case word == "1", abbreviates("true", 1), abbreviates("yes", 1), abbreviates("on", 2):
		return 1, nil
	case word == "0", abbreviates("false", 1), abbreviates("no", 1), abbreviates("off", 2):
		return 0, nil
	}
	return 0, invalidSyntax(Bool, text)
}

// quietNaN has the bits that PostgreSQL sends for NaN.
var quietNaN = math.Float64frombits(0x7ff8 << 48)

func parseFloat(text string, kind Kind) (float64, error) {
	number := trimSpace(text)
	negative, unsigned := cutSign(number)
	exponentMarks := "eE"
	switch {
	case equalsWord(unsigned, "nan") && negative:
		return -quietNaN, nil
	case equalsWord(unsigned, "nan"):
		return quietNaN, nil
	case strings.IndexByte(number, '_') >= 0:
		return 0, invalidSyntax(kind, text)
	case len(unsigned) > 2 && unsigned[0] == '0' && unsigned[1]|0x20 == 'x':
		if exponentMarks = "pP"; !strings.ContainsAny(number, exponentMarks) {
			number += "p0"
		}
	}
	value, err := strconv.ParseFloat(number, 8*int(kind.Size()))
	switch {
	case err == nil && (value != 0 || spellsZero(unsigned, exponentMarks)):
		return value, nil
	case errors.Is(err, strconv.ErrSyntax):
		return 0, invalidSyntax(kind, text)
	}
	return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, text, kind)
}

// spellsZero tells a written zero from a number that underflowed.
func spellsZero(number, exponentMarks string) bool {
	rest := strings.TrimLeft(number, "0.xX")
	return rest == "" || strings.IndexByte(exponentMarks, rest[0]) >= 0
}

func appendFloatText(dst []byte, value float64, kind Kind) []byte {
	size, smallest, largest, exactIntegers := 64, 1e-4, 1e15, float64(1<<53)
	if kind == Float4 {
		size, smallest, largest, exactIntegers = 32, float64(float32(1e-4)), 1e6, 1<<24
	}
	switch abs := math.Abs(value); {
	case abs == 0, abs >= smallest && abs < largest:
		return strconv.AppendFloat(dst, value, 'f', -1, size)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	case abs >= exactIntegers:
		return appendLargeFloat(dst, value, size)
	}
	return strconv.AppendFloat(dst, value, 'e', -1, size)
}

// appendLargeFloat avoids digits that lie exactly midway between two floats,
// such as 1e+23. Go prints those where they round back, and PostgreSQL never does.
func appendLargeFloat(dst []byte, value float64, size int) []byte {
	text := strconv.FormatFloat(value, 'e', -1, size)
	precision := max(0, strings.IndexByte(strings.TrimPrefix(text, "-"), 'e')-2)
	for !strictlyNearest(text, value, size) {
		precision++
		text = strconv.FormatFloat(value, 'e', precision, size)
	}
	return append(dst, text...)
}

// strictlyNearest reports whether the numbers just above and just below the
// integer in text both round to value.
func strictlyNearest(text string, value float64, size int) bool {
	d, _ := ParseDecimal(text) // It is a formatted float.
	for _, tenths := range [...]int64{-1, 1} {
		near, err := strconv.ParseFloat(d.Add(Decimal{Small: tenths, Scale: 1}).String(), size)
		if err != nil || near != value {
			return false
		}
	}
	return true
}
