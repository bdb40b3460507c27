package functions

import (
	"fmt"
	"math"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func timeFunctions() []*Function {
	onDate := partial2("+", date, timeOfDay, timestamp, func(day, clock int64) (int64, error) {
		midnight, err := startOfDay(day, nil)
		if err != nil || !types.IsFinite(day) {
			return midnight, err
		}
		return checkTimestamp(midnight+clock, true)
	})
	later := total2("+", timeOfDay, interval, timeOfDay, func(clock int64, s types.Span) int64 { return wrapClock(clock + s.Micros) })
	return []*Function{
		onDate, onDate.commuted(), later, later.commuted(),
		total2("-", timeOfDay, interval, timeOfDay, func(clock int64, s types.Span) int64 { return wrapClock(clock - s.Micros) }),
		total2("-", timeOfDay, timeOfDay, interval, func(a, b int64) types.Span { return types.Span{Micros: a - b} }),
		partial3("make_time", integer, integer, float8, timeOfDay, makeTime),
	}
}

func addTimeCasts(table *castTable) {
	table.add(Implicit, total1("", timeOfDay, interval, func(clock int64) types.Span { return types.Span{Micros: clock} }))
	table.add(Assignment, total1("", interval, timeOfDay, func(s types.Span) int64 { return wrapClock(s.Micros) }))
	for _, t := range timestamps {
		table.add(Assignment, contextual1("", t, timeOfDay, func(c *Call, word int64) (int64, error) {
			if !types.IsFinite(word) {
				return 0, errNull
			}
			_, clock := splitLocal(word, c.zoneFor(t.kind))
			return clock, nil
		}).infallible().zonedIf(t.kind))
	}
}

func wrapClock(micros int64) int64 {
	_, clock := types.FloorDiv(micros, types.MicrosPerDay)
	return clock
}

func makeTime(hour, minute int64, seconds float64) (int64, error) {
	micros, fits := types.FloatToInt64(math.RoundToEven(seconds * 1e6))
	clock := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + micros
	if !fits || min(hour, minute, micros) < 0 || hour > 24 || minute > 59 || micros > types.MicrosPerMinute || clock > types.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "time field value out of range: %d:%02d:%s", hour, minute, spellSeconds(seconds))
	}
	return clock, nil
}

func spellSeconds(seconds float64) string {
	if isInfinite(seconds) {
		return types.FormatValue(types.Of(types.Float8), types.Value{Word: int64(math.Float64bits(seconds))}, nil)
	}
	return fmt.Sprintf("%02.6g", seconds)
}
