package types

import (
	"errors"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// moment is parsed date or timestamp input.
type moment struct {
	// days is a date word, which may be infinite or out of range.
	days  int64
	clock int64
	// east is the offset in seconds, if the input has one.
	east      int64
	hasOffset bool
	// zone is set if the input names one.
	zone *time.Location
}

func parseDate(text string) (int64, error) {
	m, err := parseMoment(text, Date)
	if err == nil && IsFinite(m.days) && !ValidDate(m.days) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `date out of range: "%s"`, text)
	}
	return m.days, err
}

func parseTimestamp(text string, kind Kind, zone *time.Location) (int64, error) {
	m, err := parseMoment(text, kind)
	if err != nil || !IsFinite(m.days) {
		return m.days, err
	}
	word, near := JoinTimestamp(m.days, m.clock)
	switch {
	case kind == Timestamp:
	case m.hasOffset:
		word -= m.east * MicrosPerSecond
	case m.zone != nil:
		word = FromLocal(word, m.zone)
	default:
		word = FromLocal(word, zone)
	}
	if !near || !ValidTimestamp(word) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `timestamp out of range: "%s"`, text)
	}
	return word, nil
}

func parseMoment(text string, kind Kind) (moment, error) {
	if m, ok := parseISOMoment(text); ok {
		return m, nil
	}
	m, err := decodeMoment(text)
	return m, momentError(err, text, kind)
}

// momentError words an error of the decoder, which may be nil.
func momentError(err error, text string, kind Kind) error {
	switch {
	case errors.Is(err, errBadFormat):
		name := kind.String()
		if kind == Timestamp || kind == Time {
			name = kind.ShortName()
		}
		err = sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, text)
	case errors.Is(err, errFieldRange):
		err = sqlerr.New(sqlerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	case errors.Is(err, errZoneRange):
		err = sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	}
	return err
}

// parseISOMoment is the fast path, for yyyy-mm-dd[ hh:mm[:ss[.ffffff]][offset]],
// also with slashes or a T. It leaves every doubt and error to decodeMoment.
func parseISOMoment(text string) (m moment, ok bool) {
	if len(text) < 10 || text[4] != text[7] || text[4] != '-' && text[4] != '/' {
		return m, false
	}
	century, year := twoDigits(text), twoDigits(text[2:])
	day := Civil{Year: century*100 + year, Month: twoDigits(text[5:]), Day: twoDigits(text[8:])}
	if century|year < 0 || day.Year == 0 || !day.Valid() {
		return m, false
	}
	if m.days, text = day.Days(), text[10:]; text == "" {
		return m, true
	}
	if m.clock, text, ok = cutISOClock(text); !ok || text == "" {
		return m, ok
	}
	if m.hasOffset = true; text == "Z" {
		return m, true
	}
	if len(text) < 2 || text[0] != '+' && text[0] != '-' || !isDigit(text[1]) {
		return m, false
	}
	var err error
	m.east, err = parseOffset(text)
	return m, err == nil
}

func cutISOClock(text string) (micros int64, rest string, ok bool) {
	if len(text) < 6 || text[0] != ' ' && text[0] != 'T' || text[3] != ':' {
		return 0, "", false
	}
	hour, minute, second, rest := twoDigits(text[1:]), twoDigits(text[4:]), int64(0), text[6:]
	if len(rest) >= 3 && rest[0] == ':' {
		second, rest = twoDigits(rest[1:]), rest[3:]
		if strings.HasPrefix(rest, ".") {
			var digits string
			if digits, rest = cutDigits(rest[1:]); digits == "" || len(digits) > fractionDigits {
				return 0, "", false
			}
			micros = accumulateDigits(0, digits) * powersOfTen[fractionDigits-len(digits)]
		}
	}
	micros += hour*MicrosPerHour + minute*MicrosPerMinute + second*MicrosPerSecond
	return micros, rest, hour|minute|second >= 0 && hour < 24 && minute < 60 && second < 60
}

// twoDigits returns the number that starts text, or -1.
func twoDigits(text string) int64 {
	if !isDigit(text[0]) || !isDigit(text[1]) {
		return -1
	}
	return int64(text[0]-'0')*10 + int64(text[1]-'0')
}
