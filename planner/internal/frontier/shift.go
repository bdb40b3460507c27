package frontier

import (
	"strings"
	"time"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// Shift says that an expression is a column plus at least Low and at most High
// microseconds, and NULL exactly when the column is.
type Shift struct {
	Column    logical.ColumnID
	Low, High int64
	// falls says that a later time can give an earlier result, as when clocks go back.
	falls bool
}

const (
	day = types.MicrosPerDay
	// longest bounds a shift, so that sums of them do not overflow.
	longest = 1000 * 366 * day
)

func isTime(t types.Type) bool {
	return t.Kind == types.Date || t.Kind == types.Timestamp || t.Kind == types.TimestampTZ
}

// Shift returns e as a shift of one column, if it is known to be one.
func (a *Analysis) Shift(e *logical.Expr) (Shift, bool) {
	switch e = e.Bare(); {
	case !isTime(e.Type):
		return Shift{}, false
	case e.Op == logical.OpColumn:
		return Shift{Column: e.Column}, true
	case e.Op != logical.OpCall:
		return Shift{}, false
	}
	moved, constants, ok := a.operands(e)
	if !ok || !isTime(e.Args[moved].Type) {
		return Shift{}, false
	}
	inner, ok := a.Shift(e.Args[moved])
	step, known := a.step(e, moved, constants)
	total := Shift{Column: inner.Column, Low: inner.Low + step.Low, High: inner.High + step.High, falls: inner.falls || step.falls}
	return total, ok && known && total.Low > -longest && total.High < longest
}

// Excused reports whether e is a shift in a plan that can forget. Such an expression
// fails only at the ends of the calendar, and may be shown rows that the query as
// written would not show it: what it takes to avoid that holds every row for ever.
func (a *Analysis) Excused(e *logical.Expr) bool {
	if !a.query.Maintained || !a.query.HasWatermarks {
		return false
	}
	_, ok := a.Shift(e)
	return ok
}

// operands returns the one argument of a call that reads a column, and the values of the others, none of them NULL.
func (a *Analysis) operands(call *logical.Expr) (moved int, constants []types.Value, ok bool) {
	moved, constants = -1, make([]types.Value, len(call.Args))
	for i, arg := range call.Args {
		if moved < 0 && !logical.ColumnsOf(arg).Empty() {
			moved = i
		} else if constants[i], ok = a.constant(arg); !ok {
			return 0, nil, false
		}
	}
	return moved, constants, moved >= 0
}

func (a *Analysis) constant(e *logical.Expr) (types.Value, bool) {
	e = (&logical.Folder{Zone: a.query.Zone}).Fold(e).Bare()
	return e.Value, e.Op == logical.OpConstant && !e.IsNull()
}

// step returns what one call does to its argument at moved.
func (a *Analysis) step(call *logical.Expr, moved int, constants []types.Value) (_ Shift, ok bool) {
	from, to, name := call.Args[moved].Type.Kind, call.Type.Kind, call.Function.Name
	zone := a.query.Zone
	if from != types.TimestampTZ && to != types.TimestampTZ {
		zone = time.UTC
	}
	switch sign := map[string]int64{"+": 1, "-": -1}[name]; {
	case len(constants) == 1 && name == to.ShortName():
		return a.converted(from, call.Type, zone), true
	case sign != 0 && len(constants) == 2 && call.Args[1-moved].Type.Kind == types.Interval:
		return a.added(types.DecodeSpan([]byte(constants[1-moved].Bytes)), sign, zone)
	case sign != 0 && len(constants) == 2 && to == types.Date:
		days := sign * constants[1-moved].Word
		return Shift{Low: days * day, High: days * day}, max(days, -days) < longest/day
	case name == "date_bin" && moved == 1:
		width, fits := types.DecodeSpan([]byte(constants[0].Bytes)).InMicros()
		return Shift{Low: 1 - width.Micros}, fits && width.Micros > 0 && width.Micros < longest
	case name == "date_trunc" && moved == 1:
		if len(constants) == 3 {
			if zone, _ = types.LookupZone(constants[2].Bytes); zone == nil {
				return Shift{}, false
			}
		}
		return a.truncated(constants[0].Bytes, zone)
	case name == "timezone" && moved == 1 && call.Args[0].Type.Kind == types.Text:
		if zone, _ = types.LookupZone(constants[0].Bytes); zone != nil {
			return a.converted(from, call.Type, zone), true
		}
	}
	return Shift{}, false
}

func (a *Analysis) converted(from types.Kind, to types.Type, zone *time.Location) (s Shift) {
	switch east := a.offsets(zone); {
	case from == to.Kind:
	case from == types.TimestampTZ:
		s = east
	case to.Kind == types.TimestampTZ:
		s = Shift{Low: -east.High, High: -east.Low, falls: east.falls}
	}
	if to.Kind == types.Date {
		s.Low -= day - 1
	} else if to.Limited {
		// It is rounded, to whole seconds at most.
		s.Low, s.High = s.Low-types.MicrosPerSecond, s.High+types.MicrosPerSecond
	}
	return s
}

func (a *Analysis) added(span types.Span, sign int64, zone *time.Location) (Shift, bool) {
	const (
		meanMonth = 146097 * day / 4800
		// monthError covers how far any run of months is from the mean, and the days that a short last month takes off.
		monthError = 8 * day
	)
	months, days := int64(span.Months), int64(span.Days)
	if max(months, -months) > longest/meanMonth || max(days, -days) > longest/day || span.Micros > longest || span.Micros < -longest {
		return Shift{}, false
	}
	mean, doubt, east := sign*(months*meanMonth+days*day+span.Micros), int64(0), a.offsets(zone)
	if months != 0 {
		doubt += monthError + east.High - east.Low
	}
	if days != 0 {
		doubt += east.High - east.Low
	}
	return Shift{Low: mean - doubt, High: mean + doubt, falls: doubt > 0}, true
}

func (a *Analysis) truncated(unitName string, zone *time.Location) (Shift, bool) {
	unit, known := types.UnitByName(strings.ToLower(unitName))
	east := a.offsets(zone)
	if !known || unit > types.Century {
		return Shift{}, false
	}
	if unit < types.Day {
		return Shift{Low: 1 - unit.Length(), falls: east.falls}, true
	}
	days, doubt := unit.Length(), east.High-east.Low
	if unit >= types.Month {
		days *= 31
	}
	return Shift{Low: 1 - days*day - doubt, High: doubt, falls: east.falls}, true
}

// offsets returns what showing a time in a zone does to it, in any year.
func (a *Analysis) offsets(zone *time.Location) Shift {
	if known, ok := a.zones[zone]; ok {
		return known
	}
	// No zone changes before the first of these, and after the last each repeats its yearly rule.
	at, end := time.Date(1800, 1, 1, 0, 0, 0, 0, time.UTC).In(zone), time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	s := Shift{Low: longest, High: -longest}
	for at.Before(end) {
		_, seconds := at.Zone()
		s.Low, s.High = min(s.Low, int64(seconds)*types.MicrosPerSecond), max(s.High, int64(seconds)*types.MicrosPerSecond)
		if _, next := at.ZoneBounds(); next.IsZero() {
			break
		} else if next.After(at) {
			at = next
		} else {
			at = at.Add(24 * time.Hour)
		}
	}
	s.falls = s.Low != s.High
	a.zones[zone] = s
	return s
}
