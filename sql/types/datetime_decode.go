package types

import (
	"math"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// parts is a set of the things that date and time input can state, each once.
type parts uint16

const (
	yearPart parts = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	eraPart
	meridiemPart
	weekdayPart
	specialPart
	// These two mark keywords, and are never stated.
	timeMarker
	relativeWord

	dateParts = yearPart | monthPart | dayPart
)

type keyword struct {
	part  parts
	value int64
}

var datetimeKeywords = func() map[string]keyword {
	words := map[string]keyword{
		"ad": {eraPart, 0}, "bc": {eraPart, 1}, "am": {meridiemPart, 0}, "pm": {meridiemPart, 12},
		"epoch":    {specialPart, UnixEpochMicros / MicrosPerDay},
		"infinity": {specialPart, Infinity}, "-infinity": {specialPart, NegativeInfinity},
		"sept": {monthPart, 9}, "t": {part: timeMarker}, "at": {}, "on": {},
	}
	for i, month := range strings.Fields(`january february march april may june
		july august september october november december`) {
		words[month], words[month[:3]] = keyword{monthPart, int64(i + 1)}, keyword{monthPart, int64(i + 1)}
	}
	for _, day := range strings.Fields(`sun sunday mon monday tue tues tuesday wed weds wednesday
		thu thur thurs thursday fri friday sat saturday`) {
		words[day] = keyword{part: weekdayPart}
	}
	for _, word := range strings.Fields("now today tomorrow yesterday") {
		words[word] = keyword{part: relativeWord}
	}
	return words
}()

func isDatetimeKeyword(word string) bool {
	_, known := datetimeKeywords[word]
	return known
}

// momentDecoder gives each token a meaning from its shape and from what came
// before it. Ambiguous dates are month, day, year.
type momentDecoder struct {
	moment
	seen       parts
	date       Civil
	dayOfYear  int64
	hours      int64
	meridiem   int64
	beforeEra  bool
	shortYear  bool
	namedMonth bool
}

func decodeMoment(text string) (moment, error) {
	tokens, err := tokenise(make([]token, 0, maxTokens), text, isDatetimeKeyword)
	var d momentDecoder
	if err == nil {
		err = d.read(tokens)
	}
	if err == nil {
		err = d.finish()
	}
	return d.moment, err
}

func (d *momentDecoder) read(tokens []token) (err error) {
	for i := 0; err == nil && i < len(tokens); i++ {
		switch next := tokens[i]; next.shape {
		case numberToken:
			err = d.number(next.text)
		case clockToken:
			if d.hours, d.clock, err = parseClock(next.text); err == nil {
				err = d.state(clockPart)
			}
		case compoundToken:
			err = d.compound(next.text)
		case signedToken:
			err = d.offset(next.text)
		case wordToken:
			err = d.word(next.text, tokens[i+1:])
		}
	}
	return err
}

func (d *momentDecoder) state(stated parts) error {
	if d.seen&stated != 0 {
		return errBadFormat
	}
	d.seen |= stated
	return nil
}

func (d *momentDecoder) offset(text string) (err error) {
	if d.east, err = parseOffset(text); err != nil {
		return err
	}
	d.hasOffset = true
	return d.state(zonePart)
}

func (d *momentDecoder) word(text string, following []token) (err error) {
	word, known := datetimeKeywords[text]
	if !known {
		if d.zone, err = LookupZone(text); err != nil {
			return errBadFormat
		}
		return d.state(zonePart)
	}
	switch word.part {
	case relativeWord:
		return sqlerr.Unsupported(`the date/time value "%s"`, text).
			WithHint("Its meaning depends on when it is read. Use now() or current_date, as in current_date - 1.")
	case timeMarker:
		if d.seen&dateParts != dateParts || len(following) == 0 || !isDigit(following[0].text[0]) {
			return errBadFormat
		}
		return nil
	case monthPart:
		// In "5 Jan", the number was taken for a month.
		if d.seen&(monthPart|dayPart) == monthPart && !d.namedMonth && d.date.Month >= 1 && d.date.Month <= 31 {
			d.date.Day, word.part = d.date.Month, dayPart
		}
		d.date.Month, d.namedMonth = word.value, true
	case eraPart:
		d.beforeEra = word.value == 1
	case meridiemPart:
		d.meridiem = word.value
	case specialPart:
		d.days = word.value
	}
	return d.state(word.part)
}

func (d *momentDecoder) compound(text string) (err error) {
	if d.seen&(monthPart|dayPart) != monthPart|dayPart {
		return d.wholeDate(text)
	}
	if isLetter(text[0]) {
		if d.zone, err = zoneByName(text); err != nil {
			return err
		}
		return d.state(zonePart)
	}
	dash := strings.IndexByte(text, '-')
	if dash < 0 {
		return errBadFormat
	}
	if err := d.offset(text[dash:]); err != nil {
		return err
	}
	return d.runTogether(text[:dash])
}

// wholeDate decodes a date whose fields are joined by punctuation.
func (d *momentDecoder) wholeDate(text string) error {
	numbers, namedMonth := make([]string, 0, 3), false
	for text != "" {
		if text = strings.TrimLeft(text, "+-/_.:"); text == "" {
			return errBadFormat
		}
		field, rest := cutDigits(text)
		if field != "" {
			numbers = append(numbers, field)
		} else {
			end := skip(text, 0, isLetter)
			word := datetimeKeywords[text[:end]]
			if word.part != monthPart || d.state(monthPart) != nil {
				return errBadFormat
			}
			d.date.Month, namedMonth, rest = word.value, true, text[end:]
		}
		text = rest[min(1, len(rest)):]
	}
	for _, number := range numbers {
		if err := d.dateField(number, namedMonth); err != nil {
			return err
		}
	}
	if d.seen&^zonePart != dateParts {
		return errBadFormat
	}
	return nil
}

func (d *momentDecoder) number(text string) error {
	whole, fraction := cutDigits(text)
	switch noDate := d.seen&dateParts == 0; {
	case fraction != "" && noDate:
		return d.wholeDate(text)
	case fraction != "", len(whole) >= 6 && (noDate || d.seen&clockPart == 0):
		return d.runTogether(text)
	}
	return d.dateField(text, d.namedMonth)
}

// runTogether decodes yyyymmdd, yymmdd, hhmmss[.f] or hhmm.
func (d *momentDecoder) runTogether(text string) error {
	digits, rest := cutDigits(text)
	if yearEnd := len(digits) - 4; rest == "" && yearEnd >= 2 && d.seen&dateParts != dateParts {
		year, _, err := cutField(digits[:yearEnd], math.MaxInt32)
		if err != nil {
			return err
		}
		d.date, d.shortYear = Civil{year, twoDigits(digits[yearEnd:]), twoDigits(digits[yearEnd+2:])}, yearEnd == 2
		return d.state(dateParts)
	}
	fraction, err := parseFraction(rest)
	if err != nil || len(digits) != 4 && len(digits) != 6 {
		return errBadFormat
	}
	minutes, seconds := twoDigits(digits[2:]), accumulateDigits(0, digits[4:])
	if err := d.state(clockPart); err != nil {
		return err
	}
	if minutes > 59 || seconds > 60 {
		return errFieldRange
	}
	d.hours, d.clock = twoDigits(digits), minutes*MicrosPerMinute+seconds*MicrosPerSecond+fractionMicros(fraction)
	return nil
}

// dateField decodes a number that is the next field of the date.
func (d *momentDecoder) dateField(digits string, namedMonth bool) error {
	value, _, err := cutField(digits, math.MaxInt32)
	if err != nil {
		return err
	}
	switch seen, long := d.seen&dateParts, len(digits) >= 3; {
	case seen == dateParts:
		return d.runTogether(digits)
	case seen == yearPart && len(digits) == 3 && value >= 1 && value <= 366:
		d.dayOfYear, d.date.Month, d.date.Day = value, 1, 1
		return d.state(monthPart | dayPart)
	case seen == monthPart|dayPart, long && (seen == 0 || seen == monthPart && namedMonth):
		d.date.Year, d.shortYear = value, !long
		return d.state(yearPart)
	case seen&monthPart == 0:
		d.date.Month = value
		return d.state(monthPart)
	}
	d.date.Day = value
	return d.state(dayPart)
}

func (d *momentDecoder) finish() error {
	if d.seen&specialPart != 0 {
		if d.seen&^zonePart != specialPart {
			return errBadFormat
		}
		d.east, d.hasOffset = 0, true
		return nil
	}
	if d.hours > 24 || d.hours*MicrosPerHour+d.clock > MicrosPerDay || d.seen&meridiemPart != 0 && d.hours > 12 {
		return errFieldRange
	}
	if d.seen&meridiemPart != 0 {
		d.hours = d.hours%12 + d.meridiem
	}
	d.clock += d.hours * MicrosPerHour
	return d.finishDate()
}

func (d *momentDecoder) finishDate() error {
	const firstShortYear = 1970
	switch date := &d.date; {
	case d.seen&yearPart != 0 && date.Year == 0 && (d.beforeEra || !d.shortYear),
		d.seen&monthPart != 0 && (date.Month < 1 || date.Month > 12),
		d.seen&dayPart != 0 && (date.Day < 1 || date.Day > 31):
		return errFieldRange
	case d.seen&dateParts != dateParts:
		return errBadFormat
	case d.beforeEra:
		date.Year = 1 - date.Year
	case d.shortYear:
		date.Year = firstShortYear + (date.Year+100-firstShortYear%100)%100
	}
	if !d.date.Valid() {
		return errFieldRange
	}
	d.days = d.date.Days() + max(d.dayOfYear-1, 0)
	return nil
}
