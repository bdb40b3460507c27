package format

import (
	"bytes"
	"math/big"

	"github.com/freshet-db/freshet/sql/types"
)

func isDigit(c byte) bool { return c-'0' < 10 }

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// hasLeadingZero reports whether text begins as the code 007 does.
func hasLeadingZero(text []byte) bool { return len(text) > 1 && text[0] == '0' && isDigit(text[1]) }

// number is a number as people write it, taken apart.
type number struct {
	negative bool
	currency string
	// body is the digits with their separators, and exponent what follows from e on.
	body, exponent []byte
}

var (
	currencies = []string{"US$", "CA$", "AU$", "NZ$", "HK$", "C$", "A$", "R$", "$", "zł", "Kč", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "₴", "₦", "฿",
		"USD", "EUR", "GBP", "CHF", "kr.", "kr"}
	minusSigns = []string{"-", "\u2212"}
	// groupMarks separate thousands whatever the decimal mark is.
	groupMarks = []string{" ", "\u00a0", "\u202f", "\u2009", "'", "\u2019"}
)

func cutAnyPrefix(text []byte, prefixes []string) ([]byte, bool) {
	for _, prefix := range prefixes {
		if len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix {
			return text[len(prefix):], true
		}
	}
	return text, false
}

// cutAffix removes one of the affixes from either end, and returns it.
func cutAffix(text []byte, affixes []string) (rest []byte, affix string) {
	if len(text) == 0 || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text, ""
	}
	for _, affix := range affixes {
		if text[0] == affix[0] && hasAt(text, 0, affix) {
			return trimSpace(text[len(affix):]), affix
		}
		if start := len(text) - len(affix); start >= 0 && text[start] == affix[0] && string(text[start:]) == affix {
			return trimSpace(text[:start]), affix
		}
	}
	return text, ""
}

// isShortened reports whether n is like 1.23457E+15, which is how spreadsheets save a
// whole number of twelve digits or more, such as a barcode.
func (n number) isShortened() bool {
	power, ok := types.PlainInteger(bytes.TrimPrefix(n.exponent, []byte("E+")))
	return ok && power >= 11 && len(n.body) > 1 && len(n.body) <= len("1.23457")
}

// splitNumber takes off one sign and one currency, in either order.
func splitNumber(text []byte) (n number) {
	text, n.currency = cutAffix(text, currencies)
	if last := len(text) - 1; last > 1 && text[0] == '(' && text[last] == ')' {
		text, n.negative = trimSpace(text[1:last]), true
	} else if rest, sign := cutAffix(text, minusSigns); sign != "" {
		text, n.negative = rest, true
	} else {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	if n.currency == "" {
		text, n.currency = cutAffix(text, currencies)
	}
	if n.body = text; n.currency != "" && n.negative && len(text) == 0 {
		// Accountants write zero as a dash.
		return number{currency: n.currency, body: []byte("0")}
	}
	if e := bytes.IndexAny(text, "eE"); e > 0 && e+1 < len(text) {
		digits := e + 1
		if text[digits] == '+' || text[digits] == '-' {
			digits++
		}
		if digits < len(text) && skipDigits(text, digits) == len(text) {
			n.body, n.exponent = text[:e], text[e:]
		}
	}
	return n
}

// appendPlain appends n in PostgreSQL's syntax, if it is a number under a decimal
// mark. Thousands come in threes, or as in India in twos before the last three.
func (n number) appendPlain(dst []byte, mark byte) ([]byte, bool) {
	if n.negative {
		dst = append(dst, '-')
	}
	whole, fraction, hasMark := bytes.Cut(n.body, []byte{mark})
	if skipDigits(fraction, 0) < len(fraction) || len(whole)+len(fraction) == 0 {
		return dst, false
	}
	first := skipDigits(whole, 0)
	if first < len(whole) && (first == 0 || first > 3 || whole[0] == '0' || n.exponent != nil) {
		return dst, false
	}
	dst = append(dst, whole[:first]...)
	for rest := whole[first:]; len(rest) > 0; {
		group, ok := cutAnyPrefix(rest, groupMarks)
		if !ok && (rest[0] == '.' || rest[0] == ',') {
			group, ok = rest[1:], true
		}
		digits := skipDigits(group, 0)
		if !ok || digits != 3 && (digits != 2 || digits == len(group) || rest[0] != ',') {
			return dst, false
		}
		dst, rest = append(dst, group[:digits]...), group[digits:]
	}
	if hasMark {
		dst = append(append(dst, '.'), fraction...)
	}
	return append(dst, n.exponent...), true
}

// shownMark returns the decimal mark that n shows, if it is a number under only
// one; and whether it is a number at all.
func (n number) shownMark() (mark byte, valid bool) {
	var buffer [48]byte
	_, point := n.appendPlain(buffer[:0], '.')
	_, comma := n.appendPlain(buffer[:0], ',')
	switch {
	case point == comma:
		return 0, point
	case point:
		return '.', true
	}
	return ',', true
}

// wholeNumber returns the digits of a number such as 12.0 or 1e3 that is an
// integer, and any other text as it is.
func wholeNumber(plain []byte) []byte {
	const longest, longestExponent = 64, len("e+00")
	e := bytes.IndexAny(plain, "eE")
	if e < 0 && bytes.IndexByte(plain, '.') < 0 || len(plain) > longest || e >= 0 && len(plain)-e > longestExponent {
		return plain
	}
	if value, ok := new(big.Rat).SetString(string(plain)); ok && value.IsInt() {
		return value.Num().Append(nil, 10)
	}
	return plain
}
