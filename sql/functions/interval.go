package functions

import (
	"math"

	"github.com/freshet-db/freshet/sql/types"
)

const daysPerMonth = 30

func intervalFunctions() []*Function {
	multiple := partial2("*", interval, float8, interval, types.Span.Mul)
	family := []*Function{
		partial2("+", interval, interval, interval, types.Span.Add),
		partial2("-", interval, interval, interval, types.Span.Sub),
		partial1("-", interval, interval, types.Span{}.Sub),
		multiple,
		multiple.commuted(),
		partial2("/", interval, float8, interval, types.Span.Div),
		total1("isfinite", interval, boolean, func(types.Span) bool { return true }),
		partial1("justify_hours", interval, interval, func(s types.Span) (types.Span, error) {
			days, micros := carry(int64(s.Days), s.Micros, types.MicrosPerDay)
			return types.NewSpan(int64(s.Months), days, micros)
		}),
		partial1("justify_days", interval, interval, func(s types.Span) (types.Span, error) {
			months, days := carry(int64(s.Months), int64(s.Days), daysPerMonth)
			return types.NewSpan(months, days, s.Micros)
		}),
		partial1("justify_interval", interval, interval, func(s types.Span) (types.Span, error) {
			days, micros := carry(int64(s.Months)*daysPerMonth+int64(s.Days), s.Micros, types.MicrosPerDay)
			return types.NewSpan(days/daysPerMonth, days%daysPerMonth, micros)
		}),
	}
	fields := kinds(types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Int4, types.Float8)
	for n := range len(fields) + 1 {
		family = append(family, rowwise("make_interval", fields[:n], interval, makeInterval))
	}
	return family
}

// makeInterval takes the first few of years, months, weeks, days, hours, minutes and seconds.
func makeInterval(c *Call, row int) (types.Span, error) {
	var counts [6]int64
	var seconds float64
	for i, arg := range c.Args {
		if i < len(counts) {
			counts[i] = arg.Words[row]
		} else {
			seconds = arg.Floats()[row]
		}
	}
	micros, secondsFit := types.FloatToInt64(math.RoundToEven(seconds * 1e6))
	micros, sumFits := types.AddInt64(micros, counts[4]*types.MicrosPerHour+counts[5]*types.MicrosPerMinute)
	if !secondsFit || !sumFits {
		return types.Span{}, types.ErrIntervalRange
	}
	return types.NewSpan(counts[0]*12+counts[1], counts[2]*7+counts[3], micros)
}

// carry moves whole multiples of ratio from small to large, and makes their signs agree.
func carry(large, small, ratio int64) (int64, int64) {
	large, small = large+small/ratio, small%ratio
	switch {
	case large > 0 && small < 0:
		return large - 1, small + ratio
	case large < 0 && small > 0:
		return large + 1, small - ratio
	}
	return large, small
}
