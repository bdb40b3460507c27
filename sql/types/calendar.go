package types

import "github.com/freshet-db/freshet/sql/sqlerr"

// The lengths of the units of a clock.
const (
	MicrosPerSecond int64 = 1_000_000
	MicrosPerMinute       = 60 * MicrosPerSecond
	MicrosPerHour         = 60 * MicrosPerMinute
)

// JulianEpoch is the Julian day number of 2000-01-01.
const JulianEpoch = 2_451_545

const (
	fractionDigits = 6
	// Dates run from 4714-11-24 BC to 5874897-12-31, and timestamps to 294276-12-31.
	endDate          = 2_145_031_949
	endTimestampDate = 106_751_983
	// The calendar repeats every 400 years. Counting from March puts leap days last.
	daysPerEra     = 146_097
	daysUntilMarch = 60
)

// The errors for results that a type cannot hold.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// IsFinite reports whether a date or timestamp word is not an infinity.
func IsFinite(word int64) bool { return word != Infinity && word != NegativeInfinity }

// ValidDate reports whether a count of days is a finite date.
func ValidDate(days int64) bool { return days >= -JulianEpoch && days < endDate }

// ValidTimestamp reports whether a count of microseconds is a finite timestamp.
func ValidTimestamp(micros int64) bool {
	return micros >= -JulianEpoch*MicrosPerDay && micros < endTimestampDate*MicrosPerDay
}

// JoinTimestamp returns the time some microseconds after the start of a day, and
// whether it is near enough to the valid range to be moved between zones.
func JoinTimestamp(days, micros int64) (int64, bool) {
	const margin = 7
	return days*MicrosPerDay + micros, days >= -JulianEpoch-margin && days < endTimestampDate+margin
}

// Civil is a day of the proleptic Gregorian calendar. Year 0 is 1 BC.
type Civil struct{ Year, Month, Day int64 }

// CivilOf returns the day that a finite date word stands for.
func CivilOf(days int64) Civil {
	era, dayOfEra := FloorDiv(days-daysUntilMarch, daysPerEra)
	yearOfEra := (dayOfEra - dayOfEra/1460 + dayOfEra/36524 - dayOfEra/(daysPerEra-1)) / 365
	dayOfYear := dayOfEra - (365*yearOfEra + yearOfEra/4 - yearOfEra/100)
	fromMarch := (5*dayOfYear + 2) / 153
	return Civil{
		Year:  2000 + era*400 + yearOfEra + fromMarch/10,
		Month: (fromMarch+2)%12 + 1,
		Day:   dayOfYear - (153*fromMarch+2)/5 + 1,
	}
}

// Days is the inverse of CivilOf.
func (c Civil) Days() int64 {
	fromMarch := (c.Month + 9) % 12
	era, yearOfEra := FloorDiv(c.Year-2000-fromMarch/10, 400)
	dayOfYear := (153*fromMarch+2)/5 + c.Day - 1
	return era*daysPerEra + 365*yearOfEra + yearOfEra/4 - yearOfEra/100 + dayOfYear + daysUntilMarch
}

// Valid reports whether the month and the day exist.
func (c Civil) Valid() bool {
	return c.Month >= 1 && c.Month <= 12 && c.Day >= 1 && c.Day <= c.MonthLength()
}

// MonthLength returns the number of days in c's month.
func (c Civil) MonthLength() int64 {
	if c.Month == 2 && c.Year%4 == 0 && (c.Year%100 != 0 || c.Year%400 == 0) {
		return 29
	}
	return int64([...]int8{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}[c.Month-1])
}
