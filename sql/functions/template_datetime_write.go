package functions

import (
	"strconv"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var errCalendarPattern = sqlerr.New(sqlerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
	WithHint("Intervals are not tied to specific calendar dates.")

// moment is a timestamp or an interval, taken apart for to_char.
type moment struct {
	types.Civil
	isSpan bool
	// day is a timestamp's date word; clock and east are in microseconds and seconds.
	day, clock, east int64
	// zoned is set for a timestamptz.
	zoned *time.Location
	word  int64
}

func momentOfTimestamp(word int64, kind types.Kind, zone *time.Location) moment {
	m := moment{word: word, east: types.ZoneOffset(word, zone)}
	m.day, m.clock = types.FloorDiv(word+m.east*types.MicrosPerSecond, types.MicrosPerDay)
	m.Civil = types.CivilOf(m.day)
	if kind == types.TimestampTZ {
		if m.zoned = zone; zone == nil {
			m.zoned = time.UTC
		}
	}
	return m
}

func momentOfSpan(s types.Span) moment {
	months := int64(s.Months)
	return moment{Civil: types.Civil{Year: months / 12, Month: months % 12, Day: int64(s.Days)}, isSpan: true, clock: s.Micros}
}

func writeMoment(c *Call, m moment, source []byte) ([]byte, error) {
	if len(source) == 0 {
		return nil, errNull
	}
	items, err := cached(c, source, parseDateTemplate)
	dst := c.scratch()
	for i := range items {
		item := &items[i]
		if m.isSpan {
			if err := item.checkForSpan(); err != nil {
				return nil, err
			}
		}
		switch {
		case item.slot == noSlot:
			dst = append(dst, item.literal...)
		case item.words != nil:
			dst = m.appendWord(dst, item)
		case item.slot >= zoneHourSlot:
			dst = m.appendZone(dst, item)
		case item.slot != quarterSlot || m.Month != 0:
			start := len(dst)
			if dst = m.appendNumber(dst, item); item.ordinal != "" {
				dst = appendOrdinalSuffix(dst, dst[start:], item.ordinal)
			}
		}
	}
	return dst, err
}

func (item *dateItem) checkForSpan() error {
	switch {
	case item.slot == eraSlot, item.slot == weekdaySlot, item.slot >= zoneHourSlot, strings.HasPrefix(item.keyword, "MON"):
		return errCalendarPattern
	case item.slot == julianSlot, item.convention == isoWeeks:
		return sqlerr.Unsupported(`the template pattern "%s" on an interval`, item.spelled)
	}
	return nil
}

func (m *moment) appendWord(dst []byte, item *dateItem) []byte {
	var index int64
	switch item.slot {
	case eraSlot:
		index = bit(m.Year <= 0)
	case meridiemSlot:
		index = bit(m.clock/types.MicrosPerHour%24 >= 12)
	case weekdaySlot:
		index = isoWeekday(m.day) % 7
	default:
		if m.Year == 0 && m.Month == 0 {
			return dst
		}
		// A negative interval counts back from December.
		_, index = types.FloorDiv(m.Month-bit(m.Month > 0 || m.Year > 0), 12)
	}
	word := item.words[index]
	dst = appendInCaseOf(dst, word, item.spelled)
	if item.compact || item.translated && item.keyword != "RM" {
		return dst
	}
	return appendBlanks(dst, item.width-len(word))
}

func (m *moment) appendZone(dst []byte, item *dateItem) []byte {
	distance := max(m.east, -m.east)
	if item.slot == zoneNameSlot {
		if item.spelled == "tz" {
			return appendLower(dst, []byte(m.zoneAbbreviation()))
		}
		return append(dst, m.zoneAbbreviation()...)
	}
	if item.slot == zoneMinuteSlot {
		return appendPadded(dst, distance/60%60, 2)
	}
	dst = append(dst, "+-"[bit(m.east < 0)])
	if item.slot == zoneHourSlot {
		return appendPadded(dst, distance/3600, 2)
	}
	if dst = appendPadded(dst, distance/3600, item.paddedWidth()); distance%3600 != 0 {
		dst = appendPadded(append(dst, ':'), distance/60%60, 2)
	}
	return dst
}

func (m *moment) zoneAbbreviation() string {
	if m.zoned == nil {
		return ""
	}
	seconds, _ := types.FloorDiv(m.word, types.MicrosPerSecond)
	name, _ := time.Unix(seconds-types.UnixEpochMicros/types.MicrosPerSecond, 0).In(m.zoned).Zone()
	if name != m.zoned.String() {
		return name
	}
	// A POSIX zone is named by all of its definition, as in UTC+3 and <+03>-03.
	if bracketed, _, found := strings.Cut(name, ">"); found {
		return bracketed[1:]
	}
	return strings.TrimRight(name, "0123456789+-:")
}

func (item *dateItem) paddedWidth() int {
	if item.compact {
		return 0
	}
	return item.width
}

func (m *moment) appendNumber(dst []byte, item *dateItem) []byte {
	n, width := m.number(item), item.paddedWidth()
	// Most patterns pad the digits, but those of days and fractions count the sign too.
	signed := n < 0
	switch item.slot {
	case yearSlot:
		if item.keyword == "Y,YYY" {
			return appendPadded(append(appendPadded(dst, n/1000, 0), ','), n%1000, 3)
		}
		if item.width < 4 {
			n %= powerOfTen(item.width)
		}
		signed = signed && item.width > 1
	case hourSlot:
		if item.onTwelveHourClock() {
			if n %= 12; n == 0 {
				n = 12
			}
		}
	case millisecondSlot, microsecondSlot:
		n, width, signed = n/powerOfTen(6-item.width), item.width, false
	case secondOfDaySlot:
		width = 0
	case daySlot, dayOfYearSlot, weekOfYearSlot, weekOfMonthSlot, quarterSlot:
		signed = false
	}
	if signed && width > 0 {
		width++
	}
	return appendPadded(dst, n, width)
}

func (m *moment) number(item *dateItem) int64 {
	iso := item.convention == isoWeeks
	switch item.slot {
	case centurySlot:
		if m.isSpan {
			return m.Year / 100
		}
		return ordinalPeriod(m.day, 100)
	case yearSlot:
		if m.isSpan {
			return m.Year
		}
		year := ordinalPeriod(m.day, 1)
		if iso {
			year = ordinalPeriod(isoThursday(m.day), 1)
		}
		return max(year, -year)
	case quarterSlot:
		return (m.Month-1)/3 + 1
	case monthSlot:
		return m.Month
	case weekOfYearSlot:
		return (m.dayOfYear(iso)-1)/7 + 1
	case weekOfMonthSlot:
		return (m.Day-1)/7 + 1
	case julianSlot:
		return m.day + types.JulianEpoch
	case dayOfYearSlot:
		return m.dayOfYear(iso)
	case daySlot:
		return m.Day
	case weekdaySlot:
		if iso {
			return isoWeekday(m.day)
		}
		return isoWeekday(m.day)%7 + 1
	case hourSlot:
		return m.clock / types.MicrosPerHour
	case minuteSlot:
		return m.clock / types.MicrosPerMinute % 60
	case secondSlot:
		return m.clock / types.MicrosPerSecond % 60
	case secondOfDaySlot:
		return m.clock / types.MicrosPerSecond
	}
	return m.clock % types.MicrosPerSecond
}

func (m *moment) dayOfYear(iso bool) int64 {
	switch {
	case m.isSpan:
		return (m.Year*12+m.Month)*daysPerMonth + m.Day
	case iso:
		return (dayOfYear(isoThursday(m.day))-1)/7*7 + isoWeekday(m.day)
	}
	return dayOfYear(m.day)
}

// appendPadded puts zeros after any sign, up to a width that includes it.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	for ; width > 1 && n < powerOfTen(width-1); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func powerOfTen(n int) int64 { return [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}[n] }
