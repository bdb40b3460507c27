package functions

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// mysqlDatetime is a timestamp as Go's time.
var mysqlDatetime = sqlType[time.Time]{
	kind: types.Timestamp,
	get:  func(v *types.Vector, row int) time.Time { return time.UnixMicro(v.Words[row]).UTC().Add(unixTo2000) },
	set: func(v *types.Vector, row int, t time.Time) error {
		v.Words[row] = t.Add(-unixTo2000).UnixMicro()
		return nil
	},
}

const unixTo2000 = -time.Duration(types.UnixEpochMicros) * time.Microsecond

func mysqlDatetimeFunctions() []*Function {
	return []*Function{
		contextual1("datetime", text, mysqlDatetime, readMySQLDatetime).infallible().with(ZoneDependent),
		contextual1("time", text, interval, readMySQLTime).infallible().with(ZoneDependent),
		partial2("interval", text, text, interval, compoundInterval),
		total2("date_format", mysqlDatetime, text, text, mysqlDateFormat),
		partial2("str_to_date", text, text, mysqlDatetime, mysqlStrToDate),
		partial3("timestampdiff", text, mysqlDatetime, mysqlDatetime, bigint, wholeUnitsBetween),
		total2("week", mysqlDatetime, bigint, bigint, func(t time.Time, mode int64) int64 {
			_, week := mysqlWeek(t, mode)
			return int64(week)
		}),
		total2("yearweek", mysqlDatetime, bigint, bigint, func(t time.Time, mode int64) int64 {
			year, week := mysqlWeek(t, mode|weekSpansYears)
			return int64(year*100 + week)
		}),
	}
}

// dateParts is a moment as it was written, which may be no real one.
type dateParts struct{ year, month, day, hour, minute, second, micros int }

// moment is NULL for a day or a time that does not exist.
func (p dateParts) moment() (time.Time, error) {
	t := time.Date(p.year, time.Month(p.month), p.day, p.hour, p.minute, p.second, p.micros*1000, time.UTC)
	if int(t.Month()) != p.month || t.Day() != p.day || p.hour > 23 || p.minute > 59 || p.second > 59 {
		return t, errNull
	}
	return t, nil
}

// digitsValue is 0 for no digits.
func digitsValue(digits string) int {
	n, _ := strconv.Atoi(digits) // Too many give the largest int, which no caller accepts.
	return n
}

func fractionMicros(digits string) int { return digitsValue((digits + "000000")[:6]) }

// fullYear takes two digits for a year from 1970 to 2069.
func fullYear(digits string) int {
	if len(digits) > 2 {
		return digitsValue(digits)
	}
	return 1970 + (digitsValue(digits)+30)%100
}

var (
	delimitedDatetime = regexp.MustCompile(`^\s*(\d{1,4})[[:punct:]](\d\d?)[[:punct:]](\d\d?)(?:[ T]+(\d\d?)(?:[[:punct:]](\d\d?)(?:[[:punct:]](\d\d?)(?:\.(\d*))?)?)?)?(?:\D|$)`)
	packedDatetime    = regexp.MustCompile(`^\s*(\d{4}|\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?\s*$`)
	delimitedTime     = regexp.MustCompile(`^\s*(-?)(?:(\d\d?) )?(\d{1,3}):([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))?)?\s*$`)
	packedTime        = regexp.MustCompile(`^\s*(-?)(\d{1,7})(\.\d*)?\s*$`)
	trailingOffset    = regexp.MustCompile(`:\d\d(?:\.\d*)?([+-])(\d\d):(\d\d)$`)
	digitRuns         = regexp.MustCompile(`\d+`)
)

// readMySQLDatetime moves a moment that is written with an offset to the session's zone.
func readMySQLDatetime(c *Call, s []byte) (time.Time, error) {
	m := delimitedDatetime.FindStringSubmatch(string(s))
	if m == nil {
		m = packedDatetime.FindStringSubmatch(string(s))
	}
	if m == nil {
		return time.Time{}, errNull
	}
	t, err := dateParts{fullYear(m[1]), digitsValue(m[2]), digitsValue(m[3]), digitsValue(m[4]), digitsValue(m[5]), digitsValue(m[6]), fractionMicros(m[7])}.moment()
	if offset := trailingOffset.FindStringSubmatch(string(s)); offset != nil {
		east := time.Duration(digitsValue(offset[1]+offset[2]))*time.Hour + time.Duration(digitsValue(offset[1]+offset[3]))*time.Minute
		_, local := t.Add(-east).In(c.Env.Zone).Zone()
		t = t.Add(time.Duration(local)*time.Second - east)
	}
	return t, err
}

func readMySQLTime(c *Call, s []byte) (types.Span, error) {
	if m := packedTime.FindStringSubmatch(string(s)); m != nil {
		digits := strings.Repeat("0", 7-len(m[2])) + m[2]
		s = []byte(m[1] + digits[:3] + ":" + digits[3:5] + ":" + digits[5:] + m[3])
	}
	m := delimitedTime.FindStringSubmatch(string(s))
	if m == nil {
		t, err := readMySQLDatetime(c, s)
		return types.Span{Micros: t.Sub(t.Truncate(24 * time.Hour)).Microseconds()}, err
	}
	seconds := ((digitsValue(m[2])*24+digitsValue(m[3]))*60+digitsValue(m[4]))*60 + digitsValue(m[5])
	micros := int64(seconds)*types.MicrosPerSecond + int64(fractionMicros(m[6]))
	if m[1] == "-" {
		micros = -micros
	}
	return types.Span{Micros: micros}, nil
}

var (
	mysqlUnits = []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND"}
	unitMonths = map[string]int64{"YEAR": 12, "QUARTER": 3, "MONTH": 1}
	unitMicros = map[string]int64{"WEEK": 7 * types.MicrosPerDay, "DAY": types.MicrosPerDay, "HOUR": types.MicrosPerHour,
		"MINUTE": types.MicrosPerMinute, "SECOND": types.MicrosPerSecond, "MICROSECOND": 1}
)

// compoundInterval reads such as '1 2:30' DAY_MINUTE. Missing numbers are the leading ones.
func compoundInterval(amount, unit []byte) (span types.Span, err error) {
	const mostDigits = 7
	from, to, _ := strings.Cut(string(unit), "_")
	first, last := slices.Index(mysqlUnits, from), slices.Index(mysqlUnits, to)
	numbers := digitRuns.FindAllString(string(amount), -1)
	if first < 0 || len(numbers) > last-first+1 {
		return span, errNull
	}
	sign := 1 - 2*bit(strings.HasPrefix(strings.TrimSpace(string(amount)), "-"))
	for i, digits := range numbers {
		name, n := mysqlUnits[last-len(numbers)+1+i], digitsValue(digits)
		if name == "MICROSECOND" && len(digits) < 6 {
			n = fractionMicros(digits)
		} else if len(digits) > mostDigits {
			return span, types.ErrIntervalRange
		}
		span.Months += int32(sign * int64(n) * unitMonths[name])
		span.Micros += sign * int64(n) * unitMicros[name]
	}
	return span, nil
}

func wholeUnitsBetween(unit []byte, from, to time.Time) (int64, error) {
	if micros := unitMicros[string(unit)]; micros > 0 {
		return (to.UnixMicro() - from.UnixMicro()) / micros, nil
	}
	if unitMonths[string(unit)] == 0 {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "unit %q not recognized", unit)
	}
	sign := int64(1)
	if to.Before(from) {
		sign, from, to = -1, to, from
	}
	intoMonth := func(t time.Time) time.Duration { return t.Sub(time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC)) }
	months := int64((to.Year()-from.Year())*12+int(to.Month()-from.Month())) - bit(intoMonth(to) < intoMonth(from))
	return sign * months / unitMonths[string(unit)], nil
}

// The bits of the mode of WEEK().
const (
	weekStartsMonday = 1 << iota
	// weekSpansYears counts the days around New Year in the other year's week, so there is no week 0.
	weekSpansYears
	// weekOtherRule swaps the rules for week 1: four days of the year when weeks
	// start on Monday, and all seven when they start on Sunday.
	weekOtherRule
)

func mysqlWeek(t time.Time, mode int64) (year, week int) {
	monday := mode&weekStartsMonday != 0
	firstWeek := func(year int) time.Time {
		newYear := time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)
		before := (int(newYear.Weekday()) + 7 - int(bit(monday))) % 7
		if fourSuffice := monday != (mode&weekOtherRule != 0); before > 3 || before > 0 && !fourSuffice {
			before -= 7
		}
		return newYear.AddDate(0, 0, -before)
	}
	switch year = t.Year(); {
	case mode&weekSpansYears == 0:
	case t.Before(firstWeek(year)):
		year--
	case !t.Before(firstWeek(year + 1)):
		year++
	}
	const sevenDays = 7 * 24 * time.Hour
	return year, int((t.Sub(firstWeek(year)) + sevenDays) / sevenDays)
}
