package functions

import (
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// reading is a date, timestamp or interval taken apart. For an interval, day
// and months hold its fields; otherwise day is a date word, local as clock is.
type reading struct {
	day, clock, months int64
	// east is the zone's offset in seconds.
	east int64
}

// field computes something of a reading for extract, and for date_part too
// unless float is set, which then repeats PostgreSQL's rounding.
type field struct {
	exact func(reading) types.Decimal
	float func(reading) float64
	// grows says that the field of an infinity is infinite, and not NULL.
	grows bool
}

func extractFunctions() []*Function {
	readDatetime := func(kind types.Kind) func(*Call, int64) (reading, int) {
		return func(c *Call, word int64) (r reading, infinite int) {
			switch {
			case !types.IsFinite(word):
				return r, int(word>>63 | 1)
			case kind == types.Date:
				return reading{day: word}, 0
			}
			r.east = types.ZoneOffset(word, c.zoneFor(kind))
			r.day, r.clock = splitLocal(word+r.east*types.MicrosPerSecond, time.UTC)
			return r, 0
		}
	}
	readSpan := func(_ *Call, s types.Span) (reading, int) {
		return reading{day: int64(s.Days), clock: s.Micros, months: int64(s.Months)}, 0
	}
	readTime := func(_ *Call, clock int64) (reading, int) { return reading{clock: clock}, 0 }
	family := []*Function{
		extractor(timeOfDay, readTime),
		datePart(timeOfDay, types.Time, readTime),
		extractor(date, readDatetime(types.Date)),
		datePart(date, types.Timestamp, readDatetime(types.Date)),
		extractor(interval, readSpan),
		datePart(interval, types.Interval, readSpan),
	}
	for _, t := range timestamps {
		family = append(family, extractor(t, readDatetime(t.kind)).oncePerRun(1, fieldIgnoresFractions), datePart(t, t.kind, readDatetime(t.kind)).oncePerRun(1, fieldIgnoresFractions))
	}
	return family
}

// extractor builds extract for a type, whose read also gives the sign of an infinity.
func extractor[T any](t sqlType[T], read func(*Call, T) (reading, int)) *Function {
	byName := func(name string) (field, error) { return fieldByName(name, t.kind) }
	return contextual2("extract", text, t, numeric, func(c *Call, name []byte, value T) (types.Decimal, error) {
		f, err := cached(c, name, byName)
		if err != nil {
			return nan, err
		}
		return f.of(read(c, value))
	}).zonedIf(t.kind)
}

// datePart builds date_part for a type, with the fields of the given kind.
func datePart[T any](t sqlType[T], kind types.Kind, read func(*Call, T) (reading, int)) *Function {
	byName := func(name string) (field, error) { return fieldByName(name, kind) }
	return contextual2("date_part", text, t, float8, func(c *Call, name []byte, value T) (float64, error) {
		f, err := cached(c, name, byName)
		if err != nil {
			return 0, err
		}
		r, infinite := read(c, value)
		if f.float != nil && infinite == 0 {
			return f.float(r), nil
		}
		exact, err := f.of(r, infinite)
		if err != nil {
			return 0, err
		}
		return exact.Float(types.Float8)
	}).zonedIf(t.kind)
}

func (f field) of(r reading, infinite int) (types.Decimal, error) {
	switch {
	case infinite == 0:
		return f.exact(r), nil
	case f.grows:
		return infinity.Mul(whole(int64(infinite))), nil
	}
	return nan, errNull
}

func fieldByName(name string, kind types.Kind) (field, error) {
	name = strings.ToLower(name)
	if unit, isUnit := types.UnitByName(name); isUnit {
		table := calendarFields
		switch {
		case unit < types.Day && kind != types.Date:
			table = clockFields
		case kind == types.Interval:
			table = spanFields
		case kind == types.Time:
			table = nil
		}
		if f, found := table[unit]; found {
			return f, nil
		}
		return field{}, unitError(name, kind, true)
	}
	byKind, known := namedFields[name]
	if f, found := byKind[kind]; found {
		return f, nil
	}
	return field{}, unitError(name, kind, known)
}

func unitError(name string, kind types.Kind, known bool) error {
	if known {
		return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, name, kind)
	}
	return sqlerr.New(sqlerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, name, kind)
}
