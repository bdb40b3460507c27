package types

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// ParseDecimal parses the text form of a numeric. The result may have more
// fractional digits than Validate allows, for a modifier to round away.
func ParseDecimal(text string) (Decimal, error) {
	number := trimSpace(text)
	negative, unsigned := cutSign(number)
	whole, rest := cutDigits(unsigned)
	var fraction string
	if rest != "" && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	if whole == "" && fraction == "" {
		switch {
		case equalsWord(number, "nan"):
			return Decimal{Form: NaN}, nil
		case equalsWord(unsigned, "infinity"), equalsWord(unsigned, "inf"):
			return infinityWithSign(negative), nil
		}
		return Decimal{}, invalidSyntax(Numeric, text)
	}
	var exponent int64
	if rest != "" {
		power := trimSpace(rest[1:])
		_, unsignedPower := cutSign(power)
		if digits, junk := cutDigits(unsignedPower); rest[0]|0x20 != 'e' || digits == "" || junk != "" {
			return Decimal{}, invalidSyntax(Numeric, text)
		}
		exponent, _ = strconv.ParseInt(power, 10, 32) // Out of range, it saturates.
	}
	// The limits come first, so that no input costs more than a valid one.
	const longest = 2 * MaxIntegerDigits
	if magnitude(exponent) > longest || len(whole)+len(fraction) > longest {
		return Decimal{}, ErrNumericOverflow
	}
	d := decimalFromDigits(whole, fraction, negative)
	if exponent != 0 {
		d = d.Shift(int32(exponent))
	}
	return d, nil
}

func decimalFromDigits(whole, fraction string, negative bool) Decimal {
	d := Decimal{Scale: int32(len(fraction))}
	if len(whole)+len(fraction) <= smallDigits {
		d.Small = accumulateDigits(accumulateDigits(0, whole), fraction)
	} else {
		coefficient, _ := new(big.Int).SetString(whole+fraction, 10)
		d = NewDecimal(coefficient, d.Scale)
	}
	if negative {
		return d.Neg()
	}
	return d
}

func accumulateDigits(value int64, digits string) int64 {
	for i := range len(digits) {
		value = value*10 + int64(digits[i]-'0')
	}
	return value
}

// String returns the text form.
func (d Decimal) String() string { return string(d.appendText(nil)) }

func (d Decimal) appendText(dst []byte) []byte {
	if d.Form != Finite {
		return append(dst, [...]string{NaN: "NaN", PlusInfinity: "Infinity", MinusInfinity: "-Infinity"}[d.Form]...)
	}
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	start, scale := len(dst), int(d.Scale)
	dst = d.appendDigits(dst)
	if scale == 0 {
		return dst
	}
	if count := len(dst) - start; count <= scale {
		for range scale + 1 - count {
			dst = append(dst, '0')
		}
		copy(dst[len(dst)-count:], dst[start:start+count])
		for i := start; i < len(dst)-count; i++ {
			dst[i] = '0'
		}
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// appendDigits appends the coefficient without its sign.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.Big == nil {
		return strconv.AppendUint(dst, magnitude(d.Small), 10)
	}
	return append(dst, strings.TrimPrefix(d.Big.String(), "-")...)
}
