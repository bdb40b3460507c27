package format

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// evidence is the sorts of value that a field has held.
type evidence struct {
	seen uint16
	// stated is the kind that the data's own schema gives, if it has one.
	stated types.Kind
	// currency is that of the first amount that has one.
	currency string
}

const (
	seenText = 1 << iota
	seenBool
	seenInteger
	// seenGrouped is digits in groups, as in 555 123 456: a number only among others.
	seenGrouped
	seenDecimal
	seenFloat
	seenDate
	seenTimestamp
	seenZone
	seenClock
	seenNested
	// These are JSON strings such as "12" and "1.10": numbers only among others.
	seenCode
	seenCodeWithPoint
	// seenShortDate is 10-11-12 or 1.2.3: a date only among others.
	seenShortDate
)

func (e *evidence) kind() types.Kind {
	const doubtful = seenGrouped | seenCode | seenCodeWithPoint
	const numbers, times = doubtful | seenInteger | seenDecimal | seenFloat, seenShortDate | seenDate | seenTimestamp | seenZone
	switch seen := e.seen; {
	case e.stated != types.Unknown:
		return e.stated
	case seen&^doubtful == 0, seen == seenShortDate:
	case seen == seenClock:
		return types.Time
	case seen&seenNested != 0:
		return types.JSONB
	case seen == seenBool:
		return types.Bool
	case seen&^numbers == 0 && seen&seenFloat != 0:
		return types.Float8
	case seen&^numbers == 0 && seen&(seenDecimal|seenCodeWithPoint) != 0:
		return types.Numeric
	case seen&^numbers == 0:
		return types.Int8
	case seen&^seenShortDate == seenDate:
		return types.Date
	case seen&^times == 0 && seen&seenZone != 0:
		return types.TimestampTZ
	case seen&^times == 0:
		return types.Timestamp
	}
	return types.Text
}

func (e *evidence) add(c *cell, o *Options) {
	text := trimSpace(c.text)
	switch {
	case c.kind == jsonNested:
		e.seen |= seenNested
	case e.seen&seenText != 0 || c.kind == jsonNull || o.isAbsent(text) || isSpreadsheetError(text):
	case c.kind != jsonString && e.addPlainNumber(text), e.addPlainTime(text):
	case bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false")):
		e.seen |= seenBool
	case c.kind == jsonString:
		e.seen |= cmp.Or(e.quotedNumberSort(text), dateSort(text, o), seenText)
	case c.kind != jsonNumber && isPartNumber(text):
		e.seen |= seenText
	default:
		sort := e.numberSort(text)
		if sort == 0 {
			sort = dateSort(text, o)
		}
		e.seen |= cmp.Or(sort, seenText)
	}
}

// merge adds what other has seen.
func (e *evidence) merge(other evidence) {
	if e.seen |= other.seen; !e.agreesOn(other.currency) {
		e.seen |= seenText
	}
}

// agreesOn notes a currency, if there is one. Amounts in several are text, since
// as numbers they could not be told apart.
func (e *evidence) agreesOn(currency string) bool {
	e.currency = cmp.Or(e.currency, currency)
	return currency == "" || currency == e.currency
}

// isPartNumber reports whether text is like 12E3. Programs write that number as 1.2E4, 1E+04 or 12e3.
func isPartNumber(text []byte) bool {
	e := skipDigits(text, 0)
	return e > 0 && hasAt(text, e, "E") && skipDigits(text, e+1) == len(text)
}

// addPlainNumber is a short way for numbers such as -12 and 0.5.
func (e *evidence) addPlainNumber(text []byte) bool {
	_, digits := cutMinus(text)
	_, scale, ok := types.PlainFixed(digits, '.')
	switch {
	case !ok || len(digits) > 1 && digits[0] == '0' && digits[1] != '.':
		return false
	case scale > 0:
		e.seen |= seenDecimal
	default:
		e.seen |= seenInteger
	}
	return true
}

// addPlainTime is a short way for the dates and times of ISO 8601.
func (e *evidence) addPlainTime(text []byte) (ok bool) {
	sort := uint16(seenDate)
	if len(text) == types.PlainDateLength {
		_, ok = types.PlainDay(text)
	} else if _, ok = types.PlainInstant(text, false); text[len(text)-1] == 'Z' {
		sort = seenZone
	} else {
		sort = seenTimestamp
	}
	if ok {
		e.seen |= sort
	}
	return ok
}

var spreadsheetErrors = []string{"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}

// isSpreadsheetError reports whether text is a failed formula's. It is no sign of
// a text column: among numbers, it is a bad record.
func isSpreadsheetError(text []byte) bool {
	return text[0] == '#' && slices.Contains(spreadsheetErrors, string(text))
}

// quotedNumberSort takes a JSON string for a number if JSON could not have written it as one.
func (e *evidence) quotedNumberSort(text []byte) uint16 {
	sort := e.numberSort(text)
	switch {
	case sort == seenFloat:
		return seenText
	case sort == seenInteger && isCount(text):
		return seenCode
	case sort == seenDecimal && isCount(text):
		return seenCodeWithPoint
	}
	return sort
}

func (e *evidence) numberSort(text []byte) uint16 {
	const mostIntegerDigits = 18
	n := splitNumber(text)
	mark, valid := n.shownMark()
	digits := skipDigits(n.body, 0)
	switch {
	case !valid:
		if slices.Contains([]string{"nan", "inf", "infinity"}, strings.ToLower(string(n.body))) {
			return seenFloat
		}
		return 0
	case hasLeadingZero(n.body), text[0] == '+' && digits > 6 && mark == 0, len(n.exponent) > len("e+000"):
		// Codes and telephone numbers, which would lose their first character.
		return seenText
	case !e.agreesOn(n.currency):
		return seenText
	case n.exponent != nil:
		return seenFloat
	case n.currency != "" || digits > mostIntegerDigits:
		return seenDecimal
	case digits == len(n.body):
		return seenInteger
	case mark == 0 && !bytes.ContainsAny(n.body, ".,") || mark == ',' && bytes.IndexByte(n.body, ',') < 0:
		return seenGrouped
	}
	return seenDecimal
}

var utcPlusOne, utcPlusTwo = time.FixedZone("+01", 3600), time.FixedZone("+02", 7200)

// clockTime has seconds, since 12:30 is as likely to be a score or a duration.
var clockTime = regexp.MustCompile(`^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?$`)

func dateSort(text []byte, o *Options) uint16 {
	if len(text) > 2 && text[2] == ':' && clockTime.Match(text) {
		return seenClock
	}
	day := uint16(seenDate)
	if date, short := splitShortDate(text); short {
		monthShown := date.separator == '-' && len(text) == len("12-31-25") && date.shownOrder() == monthFirst
		if !date.fullYear && o.dateOrder == "" && date.separator != '/' && !monthShown {
			day = seenShortDate
		}
		order := cmp.Or(o.dateOrder, date.shownOrder(), dayFirst)
		if o.dateOrder == "" && !date.fullYear && date.fields[0] > 31 {
			order = yearFirst
		}
		text = date.appendISO(nil, order)
	} else if !beginsWithYear(text) {
		if text = plainSpelling(text); text == nil {
			return 0
		}
	}
	text = plainClock(text)
	plain, err := types.ParseValue(types.Of(types.TimestampTZ), string(text), utcPlusOne)
	if err != nil {
		return 0
	}
	if bytes.IndexByte(text, ':') < 0 {
		return day
	}
	// Only a value that names its zone is the same instant in any.
	if other, err := types.ParseValue(types.Of(types.TimestampTZ), string(text), utcPlusTwo); err == nil && other == plain {
		return seenZone
	}
	return seenTimestamp
}
