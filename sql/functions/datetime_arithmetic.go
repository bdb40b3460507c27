package functions

import (
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// zoneFor returns the zone in which a kind's days begin. A timestamp behaves as
// a timestamptz in UTC does, so one implementation serves both.
func (c *Call) zoneFor(kind types.Kind) *time.Location {
	if kind == types.TimestampTZ {
		return c.Env.Zone
	}
	return time.UTC
}

// commuted returns f with its two operands exchanged.
func (f *Function) commuted() *Function {
	exchanged, kernel := *f, f.Kernel
	exchanged.Args = kinds(f.Args[1], f.Args[0])
	exchanged.Kernel = func(c *Call) {
		args := c.Args
		c.Args = []*types.Vector{args[1], args[0]}
		kernel(c)
		c.Args = args
	}
	return &exchanged
}

func datetimeOperators() []*Function {
	laterDate := partial2("+", date, integer, date, addDays)
	family := []*Function{
		laterDate,
		laterDate.commuted(),
		partial2("-", date, integer, date, func(day, count int64) (int64, error) { return addDays(day, -count) }),
		partial2("-", date, date, integer, subtractDates),
	}
	for _, t := range []sqlType[int64]{date, timestamp, timestamptz} {
		result := wordType(max(t.kind, types.Timestamp))
		shift := func(symbol string, sign int64) *Function {
			return contextual2(symbol, t, interval, result, func(c *Call, word int64, s types.Span) (_ int64, err error) {
				if t.kind == types.Date {
					if word, err = startOfDay(word, time.UTC); err != nil {
						return 0, err
					}
				}
				return addSpan(word, s, sign, c.zoneFor(t.kind))
			}).zonedIf(t.kind).withBatchLoop(shiftTimes(t.kind, sign))
		}
		later := shift("+", 1)
		family = append(family, later, later.commuted(), shift("-", -1))
	}
	for _, t := range timestamps {
		family = append(family,
			partial2("-", t, t, interval, subtractTimestamps),
			contextual2("age", t, t, interval, func(c *Call, a, b int64) (types.Span, error) {
				return age(a, b, c.zoneFor(t.kind))
			}).zonedIf(t.kind))
	}
	return family
}

func addDays(day, count int64) (int64, error) {
	switch {
	case !types.IsFinite(day):
		return day, nil
	case !types.ValidDate(day + count):
		return 0, types.ErrDateRange
	}
	return day + count, nil
}

func subtractDates(a, b int64) (int64, error) {
	if !types.IsFinite(a) || !types.IsFinite(b) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
}

// checkTimestamp checks a result; fits says that computing it did not overflow.
func checkTimestamp(word int64, fits bool) (int64, error) {
	if !fits || !types.ValidTimestamp(word) {
		return 0, types.ErrTimestampRange
	}
	return word, nil
}

// splitLocal returns the day and the time of day of a finite instant in a zone.
func splitLocal(instant int64, zone *time.Location) (day, clock int64) {
	return types.FloorDiv(types.ToLocal(instant, zone), types.MicrosPerDay)
}

// joinLocal is the inverse of splitLocal.
func joinLocal(day, clock int64, zone *time.Location) (int64, error) {
	local, near := types.JoinTimestamp(day, clock)
	return checkTimestamp(types.FromLocal(local, zone), near)
}

// addSpan moves by months and then by days on the zone's calendar, and last by
// elapsed time. A sign of -1 subtracts.
func addSpan(word int64, s types.Span, sign int64, zone *time.Location) (_ int64, err error) {
	if !types.IsFinite(word) {
		return word, nil
	}
	if s.Months != 0 {
		day, clock := splitLocal(word, zone)
		civil := types.CivilOf(day)
		years, month := types.FloorDiv(civil.Month-1+sign*int64(s.Months), 12)
		civil.Year, civil.Month = civil.Year+years, month+1
		civil.Day = min(civil.Day, civil.MonthLength())
		if word, err = joinLocal(civil.Days(), clock, zone); err != nil {
			return 0, err
		}
	}
	if s.Days != 0 {
		day, clock := splitLocal(word, zone)
		if word, err = joinLocal(day+sign*int64(s.Days), clock, zone); err != nil {
			return 0, err
		}
	}
	if sign < 0 {
		return checkTimestamp(types.SubInt64(word, s.Micros))
	}
	return checkTimestamp(types.AddInt64(word, s.Micros))
}

func subtractTimestamps(a, b int64) (types.Span, error) {
	if !types.IsFinite(a) || !types.IsFinite(b) {
		return types.Span{}, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	}
	micros, fits := types.SubInt64(a, b)
	if !fits {
		return types.Span{}, types.ErrIntervalRange
	}
	return types.NewSpan(0, micros/types.MicrosPerDay, micros%types.MicrosPerDay)
}

// age subtracts field by field, and borrows months of the earlier date's length.
func age(a, b int64, zone *time.Location) (types.Span, error) {
	if !types.IsFinite(a) || !types.IsFinite(b) {
		return types.Span{}, types.ErrTimestampRange
	}
	sign := int64(1)
	if a < b {
		a, b, sign = b, a, -1
	}
	laterDay, laterClock := splitLocal(a, zone)
	earlierDay, earlierClock := splitLocal(b, zone)
	later, earlier := types.CivilOf(laterDay), types.CivilOf(earlierDay)
	borrowed, micros := types.FloorDiv(laterClock-earlierClock, types.MicrosPerDay)
	months, days := 12*(later.Year-earlier.Year)+later.Month-earlier.Month, later.Day-earlier.Day+borrowed
	for ; days < 0; months-- {
		days += earlier.MonthLength()
	}
	return types.NewSpan(sign*months, sign*days, sign*micros)
}
