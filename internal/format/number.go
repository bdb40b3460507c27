package format

import (
	"bytes"
	"math/big"
)

func isDigit(c byte) bool { return c-'0' < 10 }

func skipDigits(text []byte, i int) int {
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return i
}

// number is a number as people write it, taken apart.
type number struct {
	negative, money bool
	// body is the digits with their separators, and exponent what follows from e on.
	body, exponent []byte
}

var (
	currencies = []string{"US$", "CA$", "AU$", "NZ$", "HK$", "C$", "A$", "R$", "$", "zł", "Kč", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "₪", "₫", "₱", "₴", "₦", "฿"}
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

// cutAffix removes one of the affixes from either end.
func cutAffix(text []byte, affixes []string) ([]byte, bool) {
	if len(text) == 0 || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return text, false
	}
	if rest, ok := cutAnyPrefix(text, affixes); ok {
		return trimSpace(rest), true
	}
	for _, affix := range affixes {
		if start := len(text) - len(affix); start >= 0 && text[start] == affix[0] && string(text[start:]) == affix {
			return trimSpace(text[:start]), true
		}
	}
	return text, false
}

// splitNumber takes off one sign and one currency, in either order.
func splitNumber(text []byte) (n number) {
	text, n.money = cutAffix(text, currencies)
	if last := len(text) - 1; last > 1 && text[0] == '(' && text[last] == ')' {
		text, n.negative = trimSpace(text[1:last]), true
	} else if text, n.negative = cutAffix(text, minusSigns); !n.negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	if !n.money {
		text, n.money = cutAffix(text, currencies)
	}
	if n.body = text; n.money && n.negative && len(text) == 0 {
		// Accountants write zero as a dash.
		return number{money: true, body: []byte("0")}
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
