package format

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// plainForm is the commonest spelling of a type's values.
type plainForm uint8

const (
	// ignored is the form of a field that no column reads.
	ignored plainForm = iota
	noPlainForm
	plainText
	plainInteger
	plainNumeric
	plainFloat
	plainBool
	plainDate
	plainTimestamp
)

var plainForms = map[types.Kind]plainForm{
	types.Text: plainText, types.Varchar: plainText, types.Int2: plainInteger, types.Int4: plainInteger,
	types.Int8: plainInteger, types.Numeric: plainNumeric, types.Float8: plainFloat, types.Bool: plainBool,
	types.Date: plainDate, types.Timestamp: plainTimestamp, types.TimestampTZ: plainTimestamp,
}

// plainColumn is the fast path's plan for a column.
type plainColumn struct {
	form            plainForm
	notNull, unused bool
	// zoned says that a timestamp without a Z is not in UTC.
	zoned bool
	// rejectsZeros says that a number with a leading zero is not plain.
	rejectsZeros bool
	index        int
	// most bounds the length of text, and the magnitude of an integer or of a numeric's coefficient.
	most int64
	// scale is a numeric's, or -1 if it is free.
	scale int
}

// plainDigits is as many digits as always fit in a word.
const plainDigits = 18

var powersOfTen = func() (powers [plainDigits + 1]int64) {
	for i, power := 0, int64(1); i < len(powers); i, power = i+1, power*10 {
		powers[i] = power
	}
	return powers
}()

func (d *Decoder) planColumn(index int) plainColumn {
	t := d.spec.Columns[index].Type
	c := plainColumn{
		form: max(plainForms[t.Kind], noPlainForm), index: index, most: math.MaxInt64, scale: -1,
		notNull: d.spec.Columns[index].NotNull, unused: index < len(d.spec.Unused) && d.spec.Unused[index],
		zoned:        t.Kind == types.TimestampTZ && d.zone.String() != time.UTC.String(),
		rejectsZeros: d.spec.Options.rejectsZeros && isNumeric(t.Kind),
	}
	switch {
	case t.Kind.IsInteger():
		c.most = t.Kind.MaxInteger()
	case !t.Limited, c.form == plainTimestamp:
	case t.Kind == types.Varchar:
		c.most = int64(t.Precision)
	case t.Kind == types.Numeric && t.Scale >= 0 && t.Scale <= plainDigits:
		c.most, c.scale = powersOfTen[min(t.Precision, plainDigits)]-1, int(t.Scale)
	default:
		c.form = noPlainForm
	}
	return c
}

// appendPlain appends what convert would, if text is in the column's plain form.
// mark is the decimal mark, or 0 while that is not known.
func (c *plainColumn) appendPlain(v *types.Vector, text []byte, mark byte) bool {
	if c.rejectsZeros && hasLeadingZero(text) {
		return false
	}
	var word int64
	var ok bool
	switch c.form {
	case plainText:
		if ok = int64(len(text)) <= c.most; ok && !c.unused {
			word = int64(len(v.Data))<<32 | int64(len(text))
			v.Data = append(v.Data, text...)
		}
	case plainInteger:
		negative, digits := cutMinus(text)
		word, ok = parseDigits(digits)
		if ok = ok && word <= c.most; negative {
			word = -word
		}
	case plainNumeric:
		return c.appendNumeric(v, text, mark)
	case plainFloat:
		// Both parts are exact as floats, so their quotient is correctly rounded.
		negative, digits := cutMinus(text)
		coefficient, scale, valid := parseFixed(digits, mark)
		value := float64(coefficient) / float64(powersOfTen[scale])
		if ok = valid && coefficient < 1<<53; negative {
			value = -value
		}
		word = int64(math.Float64bits(value))
	case plainBool:
		switch string(text) {
		case "true", "t", "True", "TRUE", "1":
			word, ok = 1, true
		case "false", "f", "False", "FALSE", "0":
			ok = true
		}
	case plainDate:
		if len(text) == dateLength {
			word, ok = parseDay(text)
		}
	case plainTimestamp:
		word, ok = parseInstant(text, c.zoned)
		word = v.Type.FitTimestamp(word)
	}
	if ok {
		v.AppendWord(word)
	}
	return ok
}

func (c *plainColumn) appendNumeric(v *types.Vector, text []byte, mark byte) bool {
	negative, digits := cutMinus(text)
	coefficient, scale, ok := parseFixed(digits, mark)
	if scale < c.scale && len(digits)+c.scale-scale <= plainDigits {
		coefficient, scale = coefficient*powersOfTen[c.scale-scale], c.scale
	}
	switch {
	case !ok || coefficient > c.most || c.scale >= 0 && scale != c.scale:
		return false
	case c.unused:
		v.AppendWord(0)
		return true
	case negative:
		coefficient = -coefficient
	}
	v.AppendTail(types.AppendDecimal(v.Data, types.Decimal{Small: coefficient, Scale: int32(scale)}))
	return true
}

// appendOther converts a value that is not plain, unless it is bad or would teach something.
func (d *Decoder) appendOther(c *plainColumn, v *types.Vector, value *cell) bool {
	if d.isNull(value) {
		v.AppendNull()
		return !c.notNull
	}
	known, guessing := d.lessons(), d.reader.guessing
	d.reader.guessing = true
	err := d.convert(v, value)
	if d.reader.guessing = guessing; d.lessons() != known {
		d.forget(known)
		return false
	}
	return err == nil && (!c.notNull || !v.IsNull(v.Len()-1))
}

func cutMinus(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && text[0] == '-' {
		return true, text[1:]
	}
	return false, text
}

const zeroDigits = lowBits * '0'

// eightDigits returns the number that the last n bytes of a word spell.
func eightDigits(word uint64, n int) (int64, bool) {
	word = (word ^ zeroDigits) & (math.MaxUint64 << (uint(8-n) * 8 & 63))
	ok := (word|(word+lowBits*(0x80-10)))&highBits == 0
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return int64(uint32(word*10000 + word>>32)), ok
}

// parseDigits reads from 1 to plainDigits digits. It may look beyond the length of text.
func parseDigits(text []byte) (value int64, ok bool) {
	n := len(text)
	switch {
	case n == 0 || n > plainDigits:
		return 0, false
	case n <= 8 && cap(text) >= 8:
		return eightDigits(binary.LittleEndian.Uint64(text[:8])<<(uint(8-n)*8&63), n)
	}
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		value = value*10 + int64(c-'0')
	}
	return value, true
}

// parseFixed reads up to plainDigits digits, among which may be a decimal mark.
func parseFixed(text []byte, mark byte) (coefficient int64, scale int, ok bool) {
	n := len(text)
	if n == 0 || n > plainDigits {
		return 0, 0, false
	}
	if n <= 8 && cap(text) >= 8 {
		word := binary.LittleEndian.Uint64(text[:8])
		if at := bits.TrailingZeros64(below(word^lowBits*uint64(mark), 1)) >> 3; at > 0 && at < n-1 && mark != 0 {
			whole := uint64(1)<<(uint(at)*8&63) - 1
			word, scale = word&whole|word>>8&^whole, n-1-at
			n--
		}
		coefficient, ok = eightDigits(word<<(uint(8-n)*8&63), n)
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

const dateLength = len("2006-01-02")

// daysBefore has the days of a common year before each month, and before the next year.
var daysBefore = [...]uint32{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// pairs reads a word such as "12:34:56", in which the separator is the given one.
func pairs(word uint64, separator byte) (first, second, third uint32, ok bool) {
	const separators = 0x0000ff0000ff0000
	word ^= zeroDigits&^separators | lowBits*uint64(separator)&separators
	ok = (word|(word+lowBits*(0x80-10)))&(highBits&^separators)|word&separators == 0
	word = word*10 + word>>8
	return uint32(byte(word)), uint32(byte(word >> 24)), uint32(byte(word >> 48)), ok
}

// parseDay reads the date that text begins with, if its year is from 1901 to
// 2099, where every fourth is a leap year.
func parseDay(text []byte) (days int64, ok bool) {
	year, month, day, ok := pairs(binary.LittleEndian.Uint64(text[2:dateLength]), '-')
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

// parseInstant reads a date and a time, with up to six decimals and perhaps a Z.
func parseInstant(text []byte, needsZone bool) (micros int64, ok bool) {
	const length, decimals = len("2006-01-02 15:04:05"), 6
	if len(text) < length || text[dateLength] != ' ' && text[dateLength] != 'T' {
		return 0, false
	}
	rest := text[length:]
	if n := len(rest); n > 0 && rest[n-1] == 'Z' {
		rest = rest[:n-1]
	} else if needsZone {
		return 0, false
	}
	if len(rest) > 0 {
		if micros, ok = parseDigits(rest[1:]); !ok || rest[0] != '.' || len(rest) > 1+decimals {
			return 0, false
		}
		micros *= powersOfTen[1+decimals-len(rest)]
	}
	days, isDay := parseDay(text)
	hour, minute, second, ok := pairs(binary.LittleEndian.Uint64(text[dateLength+1:length]), ':')
	micros += days*types.MicrosPerDay + int64(hour*3600+minute*60+second)*types.MicrosPerSecond
	return micros, isDay && ok && hour < 24 && minute < 60 && second < 60
}
