package functions

import (
	"math"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func datetimeFunctions() []*Function {
	fields := kinds(types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Float8)
	family := []*Function{
		total1("isfinite", date, boolean, types.IsFinite),
		partial3("make_date", integer, integer, integer, date, makeDate),
		rowwise("make_timestamp", fields, timestamp, makeTimestamp),
		rowwise("make_timestamptz", fields, timestamptz, makeZonedTimestamp).with(ZoneDependent),
		rowwise("make_timestamptz", append(fields, types.Text), timestamptz, makeZonedTimestamp),
		partial1("to_timestamp", float8, timestamptz, fromUnixSeconds),
	}
	for i, t := range timestamps {
		other, convert := timestamps[1-i], types.FromLocal
		if t.kind == types.TimestampTZ {
			convert = types.ToLocal
		}
		family = append(family,
			total1("isfinite", t, boolean, types.IsFinite).withBatchLoop(finiteTimes),
			contextual2("timezone", text, t, other, func(c *Call, name []byte, word int64) (int64, error) {
				zone, err := cached(c, name, types.LookupZone)
				if err != nil && types.IsFinite(word) {
					return 0, err
				}
				return changeZone(word, convert, zone)
			}),
			partial2("timezone", interval, t, other, func(east types.Span, word int64) (int64, error) {
				if (east.Months != 0 || east.Days != 0) && types.IsFinite(word) {
					return 0, sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must not include months or days`, east)
				}
				return changeZone(word, convert, time.FixedZone("", int(int32(east.Micros/types.MicrosPerSecond))))
			}))
	}
	return family
}

func addDatetimeCasts(table *castTable) {
	for _, t := range timestamps {
		table.add(Implicit, contextual1("", date, t, func(c *Call, day int64) (int64, error) {
			return startOfDay(day, c.zoneFor(t.kind))
		}).zonedIf(t.kind))
		table.add(Assignment, contextual1("", t, date, func(c *Call, word int64) (int64, error) {
			if types.IsFinite(word) {
				word, _ = splitLocal(word, c.zoneFor(t.kind))
			}
			return word, nil
		}).infallible().zonedIf(t.kind))
	}
	table.add(Implicit, contextual1("", timestamp, timestamptz, func(c *Call, word int64) (int64, error) {
		return changeZone(word, types.FromLocal, c.Env.Zone)
	}).with(ZoneDependent))
	table.add(Assignment, contextual1("", timestamptz, timestamp, func(c *Call, word int64) (int64, error) {
		return changeZone(word, types.ToLocal, c.Env.Zone)
	}).with(ZoneDependent))
}

func changeZone(word int64, convert func(int64, *time.Location) int64, zone *time.Location) (int64, error) {
	if !types.IsFinite(word) {
		return word, nil
	}
	return checkTimestamp(convert(word, zone), true)
}

func startOfDay(day int64, zone *time.Location) (int64, error) {
	if !types.IsFinite(day) {
		return day, nil
	}
	word, err := joinLocal(day, 0, zone)
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")
	}
	return word, nil
}

// makeDate takes a negative year as BC.
func makeDate(year, month, day int64) (int64, error) {
	civil := types.Civil{Year: year + bit(year < 0), Month: month, Day: day}
	switch {
	case year == 0 || !civil.Valid():
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date field value out of range: %d-%02d-%02d", year, month, day)
	case !types.ValidDate(civil.Days()):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range: %d-%02d-%02d", year, month, day)
	}
	return civil.Days(), nil
}

func makeTimestamp(c *Call, row int) (int64, error) {
	field := func(i int) int64 { return c.Args[i].Words[row] }
	day, err := makeDate(field(0), field(1), field(2))
	if err != nil {
		return 0, err
	}
	clock, err := makeTime(field(3), field(4), c.Args[5].Floats()[row])
	if err != nil {
		return 0, err
	}
	return joinLocal(day, clock, time.UTC)
}

func makeZonedTimestamp(c *Call, row int) (int64, error) {
	const zoneArgument = 6
	local, err := makeTimestamp(c, row)
	zone := c.Env.Zone
	if err == nil && len(c.Args) > zoneArgument {
		zone, err = cached(c, c.Args[zoneArgument].Bytes(row), zoneOrOffset)
	}
	if err != nil {
		return 0, err
	}
	return changeZone(local, types.FromLocal, zone)
}

// zoneOrOffset reads +02 as east of UTC, as in a timestamp and unlike in AT TIME ZONE.
func zoneOrOffset(name string) (*time.Location, error) {
	switch {
	case name == "" || strings.Trim(name, "+-0123456789:") != "":
		return types.LookupZone(name)
	case isDigit(name[0]):
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid input syntax for type numeric time zone: "%s"`, name).
			WithHint(`Numeric time zones must have "-" or "+" as first character.`)
	}
	midnight, err := types.ParseValue(types.Of(types.TimestampTZ), "2000-01-01 00:00"+name, nil)
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `numeric time zone "%s" out of range`, name)
	}
	return time.FixedZone("", int(-midnight.Word/types.MicrosPerSecond)), nil
}

func fromUnixSeconds(seconds float64) (int64, error) {
	switch {
	case isNaN(seconds):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return types.Infinity, nil
	case math.IsInf(seconds, -1):
		return types.NegativeInfinity, nil
	}
	word, err := checkTimestamp(types.FloatToInt64(math.RoundToEven((seconds + float64(types.UnixEpochMicros)/1e6) * 1e6)))
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%.6g"`, seconds)
	}
	return word, nil
}
