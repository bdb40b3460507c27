package functions

import "github.com/freshet-db/freshet/sql/types"

const (
	secondsPerDay = 86_400
	// secondsPerYear is that of an interval: 365.25 days.
	secondsPerYear = 31_557_600
	unixEpochDay   = types.UnixEpochMicros / types.MicrosPerDay
)

var clockFields = map[types.Unit]field{
	types.Microsecond: secondsField(0, 1),
	types.Millisecond: secondsField(3, 1e3),
	types.Second:      secondsField(6, 1e6),
	types.Minute:      counted(func(r reading) int64 { return r.clock / types.MicrosPerMinute % 60 }),
	types.Hour:        counted(func(r reading) int64 { return r.clock / types.MicrosPerHour }),
}

var calendarFields = map[types.Unit]field{
	types.Day:        counted(func(r reading) int64 { return types.CivilOf(r.day).Day }),
	types.Week:       counted(func(r reading) int64 { return (dayOfYear(isoThursday(r.day)) + 6) / 7 }),
	types.Month:      counted(func(r reading) int64 { return types.CivilOf(r.day).Month }),
	types.Quarter:    counted(func(r reading) int64 { return (types.CivilOf(r.day).Month + 2) / 3 }),
	types.Year:       growing(func(r reading) int64 { return ordinalPeriod(r.day, 1) }),
	types.Century:    growing(func(r reading) int64 { return ordinalPeriod(r.day, 100) }),
	types.Millennium: growing(func(r reading) int64 { return ordinalPeriod(r.day, 1000) }),
	types.Decade: growing(func(r reading) int64 {
		decade, _ := types.FloorDiv(types.CivilOf(r.day).Year, 10)
		return decade
	}),
}

var spanFields = map[types.Unit]field{
	types.Day:        counted(func(r reading) int64 { return r.day }),
	types.Month:      counted(func(r reading) int64 { return r.months % 12 }),
	types.Quarter:    counted(func(r reading) int64 { return r.months%12/3 + 1 }),
	types.Year:       counted(func(r reading) int64 { return r.months / 12 }),
	types.Decade:     counted(func(r reading) int64 { return r.months / 120 }),
	types.Century:    counted(func(r reading) int64 { return r.months / 1200 }),
	types.Millennium: counted(func(r reading) int64 { return r.months / 12000 }),
}

// namedFields are those that are not units, for each kind that has them.
var namedFields = map[string]map[types.Kind]field{
	"dow":             ofAnyDate(counted(func(r reading) int64 { return isoWeekday(r.day) % 7 })),
	"isodow":          ofAnyDate(counted(func(r reading) int64 { return isoWeekday(r.day) })),
	"doy":             ofAnyDate(counted(func(r reading) int64 { return dayOfYear(r.day) })),
	"isoyear":         ofAnyDate(growing(func(r reading) int64 { return ordinalPeriod(isoThursday(r.day), 1) })),
	"timezone":        {types.TimestampTZ: counted(func(r reading) int64 { return r.east })},
	"timezone_hour":   {types.TimestampTZ: counted(func(r reading) int64 { return r.east / 3600 })},
	"timezone_minute": {types.TimestampTZ: counted(func(r reading) int64 { return r.east / 60 % 60 })},
	"julian": {
		types.Date:        growing(func(r reading) int64 { return r.day + types.JulianEpoch }),
		types.Timestamp:   julianField,
		types.TimestampTZ: julianField,
	},
	"epoch": {
		types.Date:        growing(func(r reading) int64 { return (r.day - unixEpochDay) * secondsPerDay }),
		types.Timestamp:   epochField,
		types.TimestampTZ: epochField,
		types.Interval:    spanEpochField,
		types.Time:        spanEpochField,
	},
}

var julianField = field{
	grows: true,
	exact: func(r reading) types.Decimal {
		fraction, _ := whole(r.clock).Div(whole(types.MicrosPerDay)) // The divisor is not zero.
		return whole(r.day + types.JulianEpoch).Add(fraction)
	},
	float: func(r reading) float64 {
		return float64(r.day+types.JulianEpoch) + floatSeconds(r.clock, 1e6)/secondsPerDay
	},
}

var epochField = field{
	grows: true,
	exact: unixSeconds,
	float: func(r reading) float64 {
		micros, _ := unixSeconds(r).Shift(6).Float(types.Float8) // It is far below the range of a float.
		return micros / 1e6
	},
}

var spanEpochField = field{
	exact: func(r reading) types.Decimal {
		return exactSeconds(r.months/12*secondsPerYear+(r.months%12*daysPerMonth+r.day)*secondsPerDay, r.clock)
	},
	float: func(r reading) float64 {
		return float64(r.clock)/1e6 + float64(r.months/12*secondsPerYear) +
			float64(r.months%12*daysPerMonth*secondsPerDay) + float64(r.day*secondsPerDay)
	},
}

func counted(count func(reading) int64) field {
	return field{exact: func(r reading) types.Decimal { return whole(count(r)) }}
}

func growing(count func(reading) int64) field {
	return field{exact: counted(count).exact, grows: true}
}

func ofAnyDate(f field) map[types.Kind]field {
	return map[types.Kind]field{types.Date: f, types.Timestamp: f, types.TimestampTZ: f}
}

// secondsField gives the seconds within the minute, in units of 10^scale microseconds.
func secondsField(scale int32, unit float64) field {
	return field{
		exact: func(r reading) types.Decimal {
			return types.Decimal{Small: r.clock % types.MicrosPerMinute, Scale: scale}
		},
		float: func(r reading) float64 { return floatSeconds(r.clock%types.MicrosPerMinute, unit) },
	}
}

func floatSeconds(micros int64, unit float64) float64 {
	fraction := micros % types.MicrosPerSecond
	return float64(micros-fraction)/unit + float64(fraction)/unit
}

func exactSeconds(seconds, micros int64) types.Decimal {
	return whole(seconds).Add(types.Decimal{Small: micros, Scale: 6})
}

func unixSeconds(r reading) types.Decimal {
	return exactSeconds((r.day-unixEpochDay)*secondsPerDay-r.east, r.clock)
}

// isoWeekday counts from 1 for Monday. Day 0 was a Saturday.
func isoWeekday(day int64) int64 {
	_, sinceMonday := types.FloorDiv(day+5, 7)
	return sinceMonday + 1
}

// isoThursday returns the day that decides which year a week belongs to.
func isoThursday(day int64) int64 { return day + 4 - isoWeekday(day) }

func dayOfYear(day int64) int64 {
	return day - types.Civil{Year: types.CivilOf(day).Year, Month: 1, Day: 1}.Days() + 1
}

// ordinalPeriod numbers periods of some years from 1 AD up and from 1 BC down, without a zero.
func ordinalPeriod(day, years int64) int64 {
	before, _ := types.FloorDiv(types.CivilOf(day).Year-1, years)
	return before + bit(before >= 0)
}
