package types

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// This file reads the commonest spellings of numbers and times, eight bytes at once, for
// those who load many. They own the bytes beyond the length of each text, which may be looked at.

// PlainDigits is as many digits as always fit in a word.
const PlainDigits = 18

const (
	lowBits    = 0x0101010101010101
	highBits   = 0x8080808080808080
	zeroDigits = lowBits * '0'
)

// AppendPlain is AppendText for text of valid encoding that has the commonest spelling of its type.
// It reports false for any other, and adds nothing.
func (v *Vector) AppendPlain(text []byte) bool {
	var word int64
	var ok bool
	switch t := &v.Type; t.Kind {
	case Text, Varchar:
		if ok = !t.Limited || len(text) <= int(t.Precision); ok {
			v.AppendBytes(text)
		}
		return ok
	case Int2, Int4, Int8:
		word, ok = PlainInteger(text)
		ok = ok && word <= t.Kind.MaxInteger()
	case Numeric:
		return v.appendPlainNumeric(text)
	case Date:
		if len(text) == PlainDateLength {
			word, ok = PlainDay(text)
		}
	case Timestamp, TimestampTZ:
		word, ok = PlainInstant(text, t.Kind == TimestampTZ)
		word = t.FitTimestamp(word)
	}
	if ok {
		v.AppendWord(word)
	}
	return ok
}

func (v *Vector) appendPlainNumeric(text []byte) bool {
	coefficient, scale, ok := PlainFixed(text, '.')
	if t := &v.Type; ok && t.Limited {
		if missing := int(t.Scale) - scale; missing > 0 && len(text)+missing <= PlainDigits {
			coefficient, scale = coefficient*powersOfTen[missing], int(t.Scale)
		}
		ok = scale == int(t.Scale) && coefficient < powersOfTen[min(t.Precision, PlainDigits)]
	}
	if ok {
		v.AppendTail(binary.LittleEndian.AppendUint64(append(v.Data, byte(scale)), uint64(coefficient)))
	}
	return ok
}

// IndexInWord returns the place of the first byte of a word that is the wanted one, or 8.
func IndexInWord(word uint64, wanted byte) int {
	word ^= lowBits * uint64(wanted)
	return bits.TrailingZeros64((word-lowBits)&^word&highBits) >> 3
}

// EightDigits returns the number that the last n bytes of a word spell.
func EightDigits(word uint64, n int) (int64, bool) {
	word = (word ^ zeroDigits) & (math.MaxUint64 << (uint(8-n) * 8 & 63))
	ok := (word|(word+lowBits*(0x80-10)))&highBits == 0
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32)), ok
}

// PlainInteger reads from 1 to PlainDigits digits. It may look beyond the length of text.
func PlainInteger(text []byte) (value int64, ok bool) {
	n := len(text)
	switch {
	case n == 0 || n > PlainDigits:
		return 0, false
	case n <= 8 && cap(text) >= 8:
		return EightDigits(binary.LittleEndian.Uint64(text[:8])<<(uint(8-n)*8&63), n)
	}
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	return value, true
}

// PlainFixed reads up to PlainDigits digits, among which may be a decimal mark.
func PlainFixed(text []byte, mark byte) (coefficient int64, scale int, ok bool) {
	n := len(text)
	if n == 0 || n > PlainDigits {
		return 0, 0, false
	}
	if n <= 8 && cap(text) >= 8 {
		word := binary.LittleEndian.Uint64(text[:8])
		if at := IndexInWord(word, mark); at > 0 && at < n-1 && mark != 0 {
			whole := uint64(1)<<(uint(at)*8&63) - 1
			word, scale = word&whole|word>>8&^whole, n-1-at
			n--
		}
		coefficient, ok = EightDigits(word<<(uint(8-n)*8&63), n)
		return coefficient, scale, ok
	}
	for i, c := range text {
		switch {
		case isDigit(c):
			coefficient = coefficient*10 + int64(c-'0')
		case c == mark && mark != 0 && scale == 0 && i > 0 && i < n-1:
			scale = n - 1 - i
		default:
			return 0, 0, false
		}
	}
	return coefficient, scale, true
}

// PlainDateLength is that of what PlainDay reads.
const PlainDateLength = len("2006-01-02")

// daysBefore has the days of a common year before each month, and before the next year.
var daysBefore = [...]uint32{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// digitPairs reads a word such as "12:34:56", in which the separator is the given one.
func digitPairs(word uint64, separator byte) (first, second, third uint32, ok bool) {
	const separators = 0x0000ff0000ff0000
	word ^= zeroDigits&^separators | lowBits*uint64(separator)&separators
	ok = (word|(word+lowBits*(0x80-10)))&(highBits&^separators)|word&separators == 0
	word = word*10 + word>>8
	return uint32(byte(word)), uint32(byte(word >> 24)), uint32(byte(word >> 48)), ok
}

// PlainDay reads the date that text begins with, if its year is from 1901 to
// 2099, where every fourth is a leap year.
func PlainDay(text []byte) (days int64, ok bool) {
	year, month, day, ok := digitPairs(binary.LittleEndian.Uint64(text[2:PlainDateLength]), '-')
	if string(text[:2]) == "20" {
		year += 100
	} else if string(text[:2]) != "19" || year == 0 {
		return 0, false
	}
	if !ok || month-1 >= 12 {
		return 0, false
	}
	first, next := daysBefore[month-1], daysBefore[month]
	if year%4 == 0 {
		first, next = first+min(month/3, 1), next+min(month/2, 1)
	}
	const until2000 = 100*365 + 99/4
	return int64(year*365+(year-1)/4+first+day-1) - until2000, day-1 < next-first
}

// PlainInstant reads a date and a time, with up to six decimals and perhaps a Z.
func PlainInstant(text []byte, needsZone bool) (micros int64, ok bool) {
	const length, decimals = len("2006-01-02 15:04:05"), 6
	if len(text) < length || text[PlainDateLength] != ' ' && text[PlainDateLength] != 'T' {
		return 0, false
	}
	rest := text[length:]
	if n := len(rest); n > 0 && rest[n-1] == 'Z' {
		rest = rest[:n-1]
	} else if needsZone {
		return 0, false
	}
	if len(rest) > 0 {
		if micros, ok = PlainInteger(rest[1:]); !ok || rest[0] != '.' || len(rest) > 1+decimals {
			return 0, false
		}
		micros *= powersOfTen[1+decimals-len(rest)]
	}
	days, isDay := PlainDay(text)
	hour, minute, second, ok := digitPairs(binary.LittleEndian.Uint64(text[PlainDateLength+1:length]), ':')
	micros += days*MicrosPerDay + int64(hour*3600+minute*60+second)*MicrosPerSecond
	return micros, isDay && ok && hour < 24 && minute < 60 && second < 60
}
