package types

import (
	"bytes"
	"strconv"
	"time"
)

func appendDatetimeText(dst []byte, word int64, kind Kind, zone *time.Location) []byte {
	switch word {
	case Infinity:
		return append(dst, "infinity"...)
	case NegativeInfinity:
		return append(dst, "-infinity"...)
	}
	days, clock, offset := word, int64(0), int64(0)
	if kind == TimestampTZ {
		offset = ZoneOffset(word, zone)
	}
	if kind != Date {
		days, clock = FloorDiv(word+offset*MicrosPerSecond, MicrosPerDay)
	}
	day := CivilOf(days)
	dst = appendPadded(dst, uint64(max(day.Year, 1-day.Year)), 4)
	dst = appendPadded(append(dst, '-'), uint64(day.Month), 2)
	dst = appendPadded(append(dst, '-'), uint64(day.Day), 2)
	if kind != Date {
		dst = appendClock(append(dst, ' '), uint64(clock))
	}
	if kind == TimestampTZ {
		dst = appendOffset(dst, offset)
	}
	if day.Year <= 0 {
		dst = append(dst, " BC"...)
	}
	return dst
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds, fraction := micros/uint64(MicrosPerSecond), micros%uint64(MicrosPerSecond)
	dst = appendPadded(dst, seconds/3600, 2)
	dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
	dst = appendPadded(append(dst, ':'), seconds%60, 2)
	if fraction == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), fraction, fractionDigits), "0")
}

func appendOffset(dst []byte, east int64) []byte {
	sign, seconds := byte('+'), magnitude(east)
	if east < 0 {
		sign = '-'
	}
	dst = appendPadded(append(dst, sign), seconds/3600, 2)
	if seconds%3600 != 0 {
		dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
	}
	if seconds%60 != 0 {
		dst = appendPadded(append(dst, ':'), seconds%60, 2)
	}
	return dst
}

func appendPadded(dst []byte, value uint64, width int) []byte {
	for ; width > 1 && value < uint64(powersOfTen[width-1]); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, value, 10)
}

func (s Span) appendText(dst []byte) []byte {
	start, afterNegative := len(dst), false
	separate := func(value int64) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if value < 0 {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = value < 0
	}
	units := [...]string{" year", " mon", " day"}
	for i, count := range [...]int64{int64(s.Months / 12), int64(s.Months % 12), int64(s.Days)} {
		if count == 0 {
			continue
		}
		separate(count)
		if dst = append(strconv.AppendUint(dst, magnitude(count), 10), units[i]...); count != 1 {
			dst = append(dst, 's')
		}
	}
	if s.Micros != 0 || len(dst) == start {
		separate(s.Micros)
		dst = appendClock(dst, magnitude(s.Micros))
	}
	return dst
}

// String returns the text form.
func (s Span) String() string { return string(s.appendText(nil)) }
