package functions

import (
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func truncateFunctions() []*Function {
	family := []*Function{
		contextual2("date_trunc", text, interval, interval, truncateSpan),
		contextual3("date_trunc", text, timestamptz, text, timestamptz, truncateInNamedZone),
	}
	for _, t := range timestamps {
		byName := func(name string) (types.Unit, error) { return truncationUnit(name, t.kind) }
		family = append(family,
			contextual2("date_trunc", text, t, t, func(c *Call, name []byte, word int64) (int64, error) {
				if !types.IsFinite(word) {
					return word, nil
				}
				unit, err := cached(c, name, byName)
				if err != nil {
					return 0, err
				}
				return truncateTimestamp(word, unit, c.zoneFor(t.kind))
			}).zonedIf(t.kind),
			partial3("date_bin", interval, t, t, t, bin).withBatchLoop(binTimes))
	}
	return family
}

func truncationUnit(name string, kind types.Kind) (types.Unit, error) {
	name = strings.ToLower(name)
	unit, known := types.UnitByName(name)
	if !known || kind == types.Interval && unit == types.Week {
		return 0, unitError(name, kind, known || strings.HasPrefix(name, "timezone"))
	}
	return unit, nil
}

func truncateInNamedZone(c *Call, unitName []byte, word int64, zoneName []byte) (int64, error) {
	if !types.IsFinite(word) {
		return word, nil
	}
	zone, err := cached(c, zoneName, types.LookupZone)
	if err != nil {
		return 0, err
	}
	unit, err := truncationUnit(string(unitName), types.TimestampTZ)
	if err != nil {
		return 0, err
	}
	return truncateTimestamp(word, unit, zone)
}

func truncateTimestamp(word int64, unit types.Unit, zone *time.Location) (int64, error) {
	day, clock := splitLocal(word, zone)
	switch {
	case unit < types.Day:
		// Keeping the offset keeps the two passes of a repeated hour apart.
		return checkTimestamp(word-clock%unit.Length(), true)
	case unit == types.Week:
		day -= isoWeekday(day) - 1
	case unit >= types.Month:
		civil := types.CivilOf(day)
		months := 12*civil.Year + civil.Month - 1
		// Centuries and millennia begin with a year 1.
		_, excess := types.FloorDiv(months-12*bit(unit >= types.Century), unit.Length())
		year, month := types.FloorDiv(months-excess, 12)
		day = types.Civil{Year: year, Month: month + 1, Day: 1}.Days()
	}
	return joinLocal(day, 0, zone)
}

func truncateSpan(c *Call, name []byte, s types.Span) (types.Span, error) {
	unit, err := cached(c, name, func(name string) (types.Unit, error) { return truncationUnit(name, types.Interval) })
	switch {
	case unit < types.Day:
		s.Micros -= s.Micros % unit.Length()
	case unit == types.Day:
		s.Micros = 0
	default:
		s = types.Span{Months: s.Months - s.Months%int32(unit.Length())}
	}
	return s, err
}

func bin(stride types.Span, word, origin int64) (int64, error) {
	days, daysFit := types.MulInt64(int64(stride.Days), types.MicrosPerDay)
	width, widthFits := types.AddInt64(days, stride.Micros)
	distance, distanceFits := types.SubInt64(word, origin)
	switch {
	case !types.IsFinite(word):
		return word, nil
	case !types.IsFinite(origin):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case daysFit && widthFits && width <= 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	case !daysFit || !widthFits || !distanceFits:
		return 0, types.ErrIntervalRange
	}
	_, excess := types.FloorDiv(distance, width)
	return checkTimestamp(types.SubInt64(word, excess))
}
