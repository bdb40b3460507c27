package types

import (
	"cmp"
	"math"
)

// NewSpan returns an interval, or fails if its days or months do not fit.
func NewSpan(months, days, micros int64) (Span, error) {
	if !Int4.Holds(months) || !Int4.Holds(days) {
		return Span{}, ErrIntervalRange
	}
	return Span{Micros: micros, Days: int32(days), Months: int32(months)}, nil
}

// Cmp returns -1, 0 or 1 as s is shorter than, as long as or longer than other.
func (s Span) Cmp(other Span) int {
	days, micros := s.Length()
	otherDays, otherMicros := other.Length()
	return cmp.Or(cmp.Compare(days, otherDays), cmp.Compare(micros, otherMicros))
}

// Add returns s + other, field by field.
func (s Span) Add(other Span) (Span, error) {
	micros, fits := AddInt64(s.Micros, other.Micros)
	if !fits {
		return Span{}, ErrIntervalRange
	}
	return NewSpan(int64(s.Months)+int64(other.Months), int64(s.Days)+int64(other.Days), micros)
}

// Sub returns s - other, field by field.
func (s Span) Sub(other Span) (Span, error) {
	micros, fits := SubInt64(s.Micros, other.Micros)
	if !fits {
		return Span{}, ErrIntervalRange
	}
	return NewSpan(int64(s.Months)-int64(other.Months), int64(s.Days)-int64(other.Days), micros)
}

// Mul returns s * factor. Fractions of months and days spill into smaller fields.
func (s Span) Mul(factor float64) (Span, error) {
	return spill(float64(s.Months)*factor, float64(s.Days)*factor, float64(s.Micros)*factor)
}

// Div returns s / divisor, with fractions as in Mul.
func (s Span) Div(divisor float64) (Span, error) {
	if divisor == 0 {
		return Span{}, ErrDivisionByZero
	}
	return spill(float64(s.Months)/divisor, float64(s.Days)/divisor, float64(s.Micros)/divisor)
}

// spill converts products explicitly where a fused multiply-add would round
// them differently from one processor to the next.
func spill(months, days, micros float64) (Span, error) {
	const secondsPerDay = 86_400
	if !(math.Abs(months) <= 1<<31 && math.Abs(days) <= 1<<31) {
		return Span{}, ErrIntervalRange
	}
	sixPlaces := func(value float64) float64 { return math.RoundToEven(value*1e6) / 1e6 }
	wholeMonths, monthFraction := math.Modf(months)
	wholeDays, dayFraction := math.Modf(days)
	monthDays, monthDayFraction := math.Modf(sixPlaces(monthFraction * daysPerMonth))
	seconds := sixPlaces((dayFraction + monthDayFraction) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	seconds -= carried * secondsPerDay
	total, fits := FloatToInt64(math.RoundToEven(micros + float64(seconds*1e6)))
	if !fits {
		return Span{}, ErrIntervalRange
	}
	return NewSpan(int64(wholeMonths), int64(wholeDays+monthDays+carried), total)
}
