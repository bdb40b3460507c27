package functions

import (
	"cmp"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func readTimestamp(c *Call, input, template []byte) (int64, error) {
	var r dateReader
	day, clock, err := r.dayAndClock(c, input, template)
	if err != nil {
		return 0, err
	}
	zone := c.Env.Zone
	if r.zoneSign != 0 {
		zone = nil
		clock -= r.zoneSign * (r.fields[zoneHourSlot]*types.MicrosPerHour + r.fields[zoneMinuteSlot]*types.MicrosPerMinute)
	}
	word, err := joinLocal(day, clock, zone)
	return types.Type{Kind: types.TimestampTZ, Limited: r.precision > 0, Precision: r.precision}.FitTimestamp(word), err
}

// tryReadTimestamp gives NULL for bad input. A pattern that cannot be read stays
// an error, since it would otherwise turn every row into NULL unnoticed.
func tryReadTimestamp(c *Call, input, template []byte) (int64, error) {
	word, err := readTimestamp(c, input, template)
	if err != nil && sqlerr.From(err).Code != sqlerr.FeatureNotSupported {
		return 0, errNull
	}
	return word, err
}

func readDate(c *Call, input, template []byte) (int64, error) {
	var r dateReader
	day, _, err := r.dayAndClock(c, input, template)
	if err == nil && !types.ValidDate(day) {
		err = sqlerr.New(sqlerr.DatetimeFieldOverflow, `date out of range: "%s"`, input)
	}
	return day, err
}

func (r *dateReader) dayAndClock(c *Call, input, template []byte) (day, clock int64, err error) {
	if err = r.read(c, input, template); err != nil {
		return 0, 0, err
	}
	f := &r.fields
	hour := cmp.Or(f[hourSlot], f[secondOfDaySlot]/3600)
	minute, second := cmp.Or(f[minuteSlot], f[secondOfDaySlot]/60%60), cmp.Or(f[secondSlot], f[secondOfDaySlot]%60)
	micros := f[millisecondSlot]*1000 + f[microsecondSlot]
	if r.twelveHour {
		if hour < 1 || hour > 12 {
			return 0, 0, badInput(`hour "%d" is invalid for the 12-hour clock`, hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + 12*f[meridiemSlot]
	}
	switch day, err = r.day(); {
	case err != nil:
	case min(hour, minute, second, micros) < 0 || hour > 23 || max(minute, second) > 59 || micros >= types.MicrosPerSecond:
		err = r.fieldOutOfRange()
	case min(f[zoneHourSlot], f[zoneMinuteSlot]) < 0 || f[zoneHourSlot] > 15 || f[zoneMinuteSlot] > 59:
		err = sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, input)
	}
	return day, hour*types.MicrosPerHour + minute*types.MicrosPerMinute + second*types.MicrosPerSecond + micros, err
}

func (r *dateReader) fieldOutOfRange() error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, r.input)
}

// year counts 1 BC as 0, which is also the year when none was read.
func (r *dateReader) year() int64 {
	sign := 1 - 2*r.fields[eraSlot]
	year, century := r.fields[yearSlot], sign*r.fields[centurySlot]
	switch {
	case century == 0 || year != 0 && r.yearDigits > 2:
		return sign*year + bit(sign*year < 0)
	case year == 0:
		return (century-bit(century > 0))*100 + 1
	case year%100 == 0:
		return century*100 + bit(century < 0)
	case century > 0:
		return (century-1)*100 + year%100
	}
	return (century+1)*100 - year%100 + 1
}

// day combines the fields of the date, the more specific overriding the others.
func (r *dateReader) day() (int64, error) {
	f := &r.fields
	civil := types.Civil{Year: r.year(), Month: 1, Day: 1}
	hasYear := f[yearSlot] != 0 || f[centurySlot] != 0 || f[julianSlot] != 0
	if f[julianSlot] != 0 {
		civil = types.CivilOf(f[julianSlot] - types.JulianEpoch)
	}
	ordinal := f[dayOfYearSlot]
	switch week := f[weekOfYearSlot]; {
	case week == 0:
	case r.convention == isoWeeks:
		sinceMonday := f[weekdaySlot] - 2
		if sinceMonday < 0 {
			sinceMonday = 6 * bit(f[weekdaySlot] != 0)
		}
		civil = types.CivilOf(firstISOMonday(civil.Year) + (week-1)*7 + sinceMonday)
	default:
		ordinal = (week-1)*7 + 1
	}
	civil.Month, civil.Day = cmp.Or(f[monthSlot], civil.Month), cmp.Or(f[daySlot], civil.Day)
	if week := f[weekOfMonthSlot]; week != 0 {
		civil.Day = (week-1)*7 + 1
	}
	if ordinal != 0 && min(civil.Month, civil.Day) <= 1 {
		if civil.Year == 0 && f[eraSlot] == 0 {
			return 0, badInput("cannot calculate day of year without year information")
		}
		if r.convention == isoWeeks {
			return firstISOMonday(civil.Year) + ordinal - 1, nil
		}
		counted := types.CivilOf(types.Civil{Year: civil.Year, Month: 1, Day: 1}.Days() + ordinal - 1)
		if counted.Year != civil.Year {
			return 0, r.fieldOutOfRange()
		}
		if civil.Month <= 1 {
			civil.Month = counted.Month
		}
		if civil.Day <= 1 {
			civil.Day = counted.Day
		}
	}
	// Without a year, a day beyond its month runs into the next.
	first := types.Civil{Year: civil.Year, Month: civil.Month, Day: 1}
	if !first.Valid() || civil.Day < 1 || civil.Day > 31 || hasYear && !civil.Valid() {
		return 0, r.fieldOutOfRange()
	}
	return first.Days() + civil.Day - 1, nil
}

func firstISOMonday(year int64) int64 {
	return isoThursday(types.Civil{Year: year, Month: 1, Day: 4}.Days()) - 3
}
