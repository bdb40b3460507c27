package types

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Unit is a unit of time, as intervals and date_trunc name them.
type Unit uint8

// The units, from the shortest.
const (
	Microsecond Unit = iota
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
)

const daysPerMonth = 30

// units gives each unit's length: in microseconds up to Hour, in days up to
// Week, and then in months.
var units = [...]struct {
	length    int64
	spellings string
}{
	Microsecond: {1, "us usec usecs usecond useconds microsecon"},
	Millisecond: {1000, "ms msec msecs msecond mseconds millisecon"},
	Second:      {MicrosPerSecond, "s sec secs second seconds"},
	Minute:      {MicrosPerMinute, "m min mins minute minutes"},
	Hour:        {MicrosPerHour, "h hr hrs hour hours"},
	Day:         {1, "d day days"},
	Week:        {7, "w week weeks"},
	Month:       {1, "mon mons month months"},
	Quarter:     {3, "qtr quarter"},
	Year:        {12, "y yr yrs year years"},
	Decade:      {120, "dec decs decade decades"},
	Century:     {1200, "c cent century centuries"},
	Millennium:  {12000, "mil mils millennia millennium"},
}

var unitsByName = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, entry := range units {
		for _, spelling := range strings.Fields(entry.spellings) {
			byName[spelling] = Unit(unit)
		}
	}
	return byName
}()

// UnitByName returns the unit with a lower-case name, of which only the first
// ten letters count, as in PostgreSQL.
func UnitByName(name string) (Unit, bool) {
	unit, known := unitsByName[name[:min(len(name), 10)]]
	return unit, known
}

// Length returns the unit's microseconds if it is shorter than Day, its days if
// it is shorter than Month, and else its months.
func (u Unit) Length() int64 { return units[u].length }

// spanBuilder sums the fields of interval input.
type spanBuilder struct {
	micros, days, months, years int64
	// seen has a bit for each Unit that was stated.
	seen     uint16
	overflow bool
	// fields is the mask of those that the type is restricted to, or 0.
	fields int32
}

// ParseSpan reads an interval whose type has a mask of fields, or 0 for all.
func ParseSpan(text string, fields int32) (Span, error) {
	b := spanBuilder{fields: fields}
	err := b.decode(text)
	if errors.Is(err, errBadFormat) {
		b = spanBuilder{}
		err = b.decodeISO(text)
	}
	months := b.years*12 + b.months
	switch {
	case b.overflow, errors.Is(err, errFieldRange):
		return Span{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case err != nil:
		return Span{}, sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type interval: "%s"`, text)
	case !Int4.Holds(months):
		return Span{}, ErrIntervalRange
	}
	return Span{Micros: b.micros, Days: int32(b.days), Months: int32(months)}, nil
}

func (b *spanBuilder) accumulate(field *int64, kind Kind, count, length int64) {
	product, productFits := MulInt64(count, length)
	sum, sumFits := AddInt64(*field, product)
	*field = sum
	b.overflow = b.overflow || !productFits || !sumFits || !kind.Holds(sum)
}

// add spills a fraction into smaller units, except that one of a year is
// rounded to months.
func (b *spanBuilder) add(unit Unit, whole int64, fraction float64) {
	switch length := unit.Length(); {
	case unit < Day:
		b.accumulate(&b.micros, Int8, whole, length)
		b.addMicros(fraction * float64(length))
	case unit < Month:
		b.accumulate(&b.days, Int4, whole, length)
		b.addDays(fraction * float64(length))
	case unit == Month:
		b.accumulate(&b.months, Int4, whole, 1)
		b.addDays(fraction * daysPerMonth)
	default:
		b.accumulate(&b.years, Int4, whole, length/12)
		b.accumulate(&b.months, Int4, int64(math.RoundToEven(fraction*float64(length/12)*12)), 1)
	}
}

func (b *spanBuilder) addDays(days float64) {
	whole, fraction := math.Modf(days)
	b.accumulate(&b.days, Int4, int64(whole), 1)
	b.addMicros(fraction * float64(MicrosPerDay))
}

func (b *spanBuilder) addMicros(micros float64) {
	whole, fraction := math.Modf(micros)
	b.accumulate(&b.micros, Int8, int64(whole+math.RoundToEven(fraction)), 1)
}

func (b *spanBuilder) state(first, last Unit) error {
	stated := uint16(1<<(last+1) - 1<<first)
	if b.seen&stated != 0 {
		return errBadFormat
	}
	b.seen |= stated
	return nil
}

// decode reads PostgreSQL's and SQL's styles. It goes backwards, so that each
// number meets its unit first. A bare number is the type's last field, or days before a time.
func (b *spanBuilder) decode(text string) error {
	tokens, err := tokenise(make([]token, 0, maxTokens), text, func(word string) bool {
		return isDatetimeKeyword(word) || len(word) == 1 && strings.Contains("dhmsy", word)
	})
	unit, ago := spanFields[b.fields].last, false
	for i := len(tokens) - 1; err == nil && i >= 0; i-- {
		switch next := tokens[i]; {
		case next.text == "ago":
			if ago = true; i > 0 && tokens[i-1].shape != wordToken && !strings.ContainsAny(tokens[i-1].text[1:], ":-") {
				return errBadFormat
			}
		case next.shape == wordToken:
			var known bool
			if unit, known = UnitByName(next.text); !known || unit == Quarter {
				return errBadFormat
			}
		case strings.Contains(next.text, ":"):
			unit, err = Day, b.clock(next.text)
		default:
			unit, err = b.quantity(next.text, unit)
		}
	}
	if err == nil && b.seen == 0 {
		return errBadFormat
	}
	if ago {
		stated := *b
		b.micros, b.days, b.months, b.years = 0, 0, 0, 0
		b.accumulate(&b.micros, Int8, stated.micros, -1)
		b.accumulate(&b.days, Int4, stated.days, -1)
		b.accumulate(&b.months, Int4, stated.months, -1)
		b.accumulate(&b.years, Int4, stated.years, -1)
	}
	return err
}

func (b *spanBuilder) clock(text string) error {
	negative, unsigned := cutSign(text)
	clock := unsigned
	if b.fields == minuteField|secondField && strings.Count(clock, ":") == 1 {
		clock = "0:" + clock
	}
	hours, micros, err := parseClock(clock)
	switch {
	case err != nil && unsigned != text:
		return errBadFormat
	case err != nil:
		return err
	case negative:
		hours, micros = -hours, -micros
	}
	b.micros = 0 // As in PostgreSQL, a time replaces the fraction of any days after it.
	b.add(Hour, hours, 0)
	b.add(Microsecond, micros, 0)
	return b.state(Microsecond, Hour)
}

// quantity adds a number of units, or SQL's years-months. It returns the unit
// of a bare number before this one.
func (b *spanBuilder) quantity(text string, unit Unit) (Unit, error) {
	negative, unsigned := cutSign(text)
	digits, rest := cutDigits(unsigned)
	whole, err := strconv.ParseInt(text[:len(text)-len(rest)], 10, 64)
	if err != nil && digits != "" {
		return unit, errFieldRange
	}
	if monthText, found := strings.CutPrefix(rest, "-"); found {
		months, junk, err := cutField(monthText, 11)
		if err != nil {
			return unit, err
		}
		if junk != "" {
			return unit, errBadFormat
		}
		if negative {
			months = -months
		}
		b.accumulate(&b.months, Int4, whole, 12)
		b.add(Month, months, 0)
		return Month, b.state(Month, Month)
	}
	fraction, err := parseFraction(rest)
	if err != nil {
		return unit, err
	}
	if negative {
		fraction = -fraction
	}
	b.add(unit, whole, fraction)
	switch {
	case unit == Hour:
		return Day, b.state(Hour, Hour)
	case unit == Second && fraction != 0:
		return unit, b.state(Microsecond, Second)
	}
	return unit, b.state(unit, unit)
}
