package functions

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// mysqlLayouts has the specifiers of DATE_FORMAT that Go's layouts have too.
var mysqlLayouts = map[byte]string{
	'a': "Mon", 'W': "Monday", 'b': "Jan", 'M': "January", 'c': "1", 'm': "01", 'e': "2", 'd': "02", 'j': "002", 'Y': "2006", 'y': "06",
	'H': "15", 'h': "03", 'I': "03", 'l': "3", 'i': "04", 'S': "05", 's': "05", 'p': "PM", 'r': "03:04:05 PM", 'T': "15:04:05",
}

// weekModes has the mode of WEEK() for each specifier of a week or of its year.
var weekModes = map[byte]int64{'U': 0, 'u': 1, 'V': 2, 'X': 2, 'v': 3, 'x': 3}

func mysqlDateFormat(t time.Time, format []byte) []byte {
	out := []byte{}
	for i := 0; i < len(format); i++ {
		if format[i] != '%' || i+1 == len(format) {
			out = append(out, format[i])
		} else {
			i++
			out = appendSpecified(out, t, format[i])
		}
	}
	return out
}

func appendSpecified(out []byte, t time.Time, specifier byte) []byte {
	switch specifier {
	case 'D':
		suffix := "th"
		if last := t.Day() % 10; last >= 1 && last <= 3 && t.Day()/10 != 1 {
			suffix = [...]string{"st", "nd", "rd"}[last-1]
		}
		return fmt.Appendf(out, "%d%s", t.Day(), suffix)
	case 'f':
		return fmt.Appendf(out, "%06d", t.Nanosecond()/1000)
	case 'k':
		return strconv.AppendInt(out, int64(t.Hour()), 10)
	case 'w':
		return strconv.AppendInt(out, int64(t.Weekday()), 10)
	case 'U', 'u', 'V', 'v':
		_, week := mysqlWeek(t, weekModes[specifier])
		return fmt.Appendf(out, "%02d", week)
	case 'X', 'x':
		year, _ := mysqlWeek(t, weekModes[specifier])
		return fmt.Appendf(out, "%04d", year)
	}
	if layout, ok := mysqlLayouts[specifier]; ok {
		return t.AppendFormat(out, layout)
	}
	return append(out, specifier)
}

// strToDateReader is the state of STR_TO_DATE.
type strToDateReader struct {
	dateParts
	rest                          string
	twelveHours, afternoon, wrong bool
}

var compoundSpecifiers = strings.NewReplacer("%%", "%%", "%T", "%H:%i:%s", "%r", "%h:%i:%s %p")

// mysqlStrToDate lets the input end before the format does, or go on after it.
func mysqlStrToDate(input, written []byte) (time.Time, error) {
	r, format := strToDateReader{rest: string(input)}, compoundSpecifiers.Replace(string(written))
	for i := 0; i < len(format); i++ {
		if r.rest = strings.TrimLeft(r.rest, " \t\n\r"); r.rest == "" {
			break
		}
		if format[i] == '%' && i+1 < len(format) {
			if i++; !r.read(format[i]) {
				return time.Time{}, sqlerr.Unsupported("%%%c in STR_TO_DATE", format[i])
			}
		} else if format[i] != ' ' {
			r.word(format[i : i+1])
		}
	}
	if r.wrong || r.twelveHours && (r.hour < 1 || r.hour > 12) {
		return time.Time{}, errNull
	}
	if r.twelveHours {
		r.hour = r.hour%12 + 12*int(bit(r.afternoon))
	}
	return r.moment()
}

// read reports whether it knows the specifier.
func (r *strToDateReader) read(specifier byte) bool {
	numbers := map[byte]*int{'m': &r.month, 'c': &r.month, 'd': &r.day, 'e': &r.day, 'H': &r.hour, 'k': &r.hour, 'i': &r.minute, 's': &r.second, 'S': &r.second}
	switch specifier {
	case 'Y':
		r.year = fullYear(r.digits(4))
	case 'y':
		r.year = fullYear(r.digits(2))
	case 'D':
		r.day = digitsValue(r.digits(2))
		r.word("st", "nd", "rd", "th")
	case 'h', 'I', 'l':
		r.hour, r.twelveHours = digitsValue(r.digits(2)), true
	case 'p':
		r.afternoon, r.wrong = r.word("AM", "PM") == 1, r.wrong || !r.twelveHours
	case 'f':
		r.micros = fractionMicros(r.digits(6))
	case 'M', 'b':
		r.month = 1 + r.word(calendarNames(specifier, 12, 1, 0)...)
	case 'W', 'a':
		r.word(calendarNames(specifier, 7, 0, 1)...)
	case '%':
		r.word("%")
	default:
		if numbers[specifier] == nil {
			return false
		}
		*numbers[specifier] = digitsValue(r.digits(2))
	}
	return true
}

// calendarNames returns what a specifier writes for dates that are so many months and days apart.
func calendarNames(specifier byte, count, months, days int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = time.Time{}.AddDate(0, i*months, i*days).Format(mysqlLayouts[specifier])
	}
	return names
}

func (r *strToDateReader) digits(most int) string {
	n := 0
	for n < most && n < len(r.rest) && isDigit(r.rest[n]) {
		n++
	}
	digits := r.rest[:n]
	r.rest, r.wrong = r.rest[n:], r.wrong || n == 0
	return digits
}

// word passes one of choices, in any case, and returns its index.
func (r *strToDateReader) word(choices ...string) int {
	for i, choice := range choices {
		if len(r.rest) >= len(choice) && strings.EqualFold(r.rest[:len(choice)], choice) {
			r.rest = r.rest[len(choice):]
			return i
		}
	}
	r.wrong = true
	return 0
}
