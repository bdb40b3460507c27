package functions

import (
	"bytes"
	"math"
	"strings"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

// dateReader collects the fields that a template finds in a string.
type dateReader struct {
	input, rest []byte
	// exact is set by FX. Without it, blanks around fields are skipped, and
	// surplus counts those that literal text has not yet accounted for.
	exact   bool
	surplus int

	// fields are 0 where nothing was read.
	fields     [slotCount]int64
	convention convention
	twelveHour bool
	yearDigits int
	// precision is that of FF1 to FF6, and zoneSign is 0 without TZH or TZM.
	precision int32
	zoneSign  int64
}

func badInput(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func isSeparator(c byte) bool { return c > ' ' && c < 0x7f && !isAlphanumeric(c) }

// read stops at the end of the input or of the template, whichever comes first.
func (r *dateReader) read(c *Call, input, source []byte) error {
	items, err := cached(c, source, parseDateTemplate)
	r.input, r.rest = input, input
	for i := 0; err == nil && i < len(items) && len(r.rest) > 0; i++ {
		item := &items[i]
		if item.keyword != "FX" && (item.keyword != "" || i == 0) {
			r.skipBlanks()
		}
		if item.keyword == "" {
			r.skipLiteral(item)
			continue
		}
		err = r.readPattern(item, i+1 < len(items) && items[i+1].startsWithDigit())
		if !r.exact {
			r.surplus = 0
		}
		r.skipBlanks()
	}
	return err
}

func (item *dateItem) startsWithDigit() bool {
	if item.keyword == "" {
		return isDigit(item.literal[0])
	}
	return item.words == nil && item.slot != noSlot && (item.slot < zoneHourSlot || item.slot == zoneMinuteSlot)
}

func (r *dateReader) skipBlanks() {
	for !r.exact && len(r.rest) > 0 && isBlank(r.rest[0]) {
		r.rest = r.rest[1:]
		r.surplus++
	}
}

func (r *dateReader) skipLiteral(item *dateItem) {
	divides := func(c byte) bool { return isBlank(c) || isSeparator(c) }
	optional := !item.quoted && divides(item.literal[0])
	if !r.exact && (optional && (len(r.rest) == 0 || !divides(r.rest[0])) || !optional && r.surplus > 0) {
		r.surplus--
		return
	}
	r.rest = skipCharacters(r.rest, 1)
}

// readPattern reads one field. If digits follow it directly, its width says where it ends.
func (r *dateReader) readPattern(item *dateItem, digitsFollow bool) error {
	if item.convention != 0 {
		if r.convention != 0 && r.convention != item.convention {
			return badInput("invalid combination of date conventions").
				WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
		}
		r.convention = item.convention
	}
	r.twelveHour = r.twelveHour || item.onTwelveHourClock()
	switch {
	case item.slot == noSlot:
		r.exact = true
		return nil
	case item.slot >= zoneNameSlot:
		return sqlerr.New(sqlerr.FeatureNotSupported, `formatting field "%s" is only supported in to_char`, item.spelled).
			WithHint("Read an offset with TZH:TZM.")
	case item.words != nil:
		return r.readWord(item)
	case item.slot == zoneHourSlot:
		r.readZoneSign()
	case item.slot == zoneMinuteSlot && r.zoneSign == 0:
		r.zoneSign = 1
	}
	before := len(r.rest)
	n, err := r.readInteger(item, digitsFollow && !item.compact && item.ordinal == "")
	if err == nil && item.slot != quarterSlot {
		err = r.store(item, n)
	}
	r.adjust(item, before-len(r.rest))
	if item.ordinal != "" && item.slot < zoneHourSlot {
		r.rest = skipCharacters(r.rest, 2)
	}
	return err
}

func (r *dateReader) store(item *dateItem, n int64) error {
	if earlier := r.fields[item.slot]; earlier != 0 && earlier != n {
		return badInput(`conflicting values for "%s" field in formatting string`, item.spelled).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	r.fields[item.slot] = n
	return nil
}

// adjust gives a number that took so many characters its full meaning.
func (r *dateReader) adjust(item *dateItem, length int) {
	n := &r.fields[item.slot]
	switch {
	case item.slot == yearSlot:
		// A short year is the nearest to 2020.
		switch r.yearDigits = item.width; {
		case item.width == 4 || length >= 4:
		case *n >= 70 && *n < 100:
			*n += 1900
		case *n < 520:
			*n += 2000
		default:
			*n += 1000
		}
	case item.slot == millisecondSlot:
		*n *= powerOfTen(max(3-length, 0))
	case item.slot == microsecondSlot:
		if *n *= powerOfTen(max(6-length, 0)); item.keyword != "US" {
			r.precision = int32(item.width)
		}
	case item.keyword == "ID":
		if *n++; *n > 7 {
			*n = 1
		}
	}
}

// readZoneSign also looks back, since a separator may have taken the minus.
func (r *dateReader) readZoneSign() {
	negative := false
	if len(r.rest) > 0 && strings.IndexByte("+- ", r.rest[0]) >= 0 {
		negative, r.rest = r.rest[0] == '-', r.rest[1:]
	} else if r.surplus > 0 {
		negative = r.input[len(r.input)-len(r.rest)-1] == '-'
	}
	r.zoneSign = 1 - 2*bit(negative)
}

func (r *dateReader) readWord(item *dateItem) error {
	found, length := 0, 0
	for i, word := range item.words {
		if len(word) > length && len(word) <= len(r.rest) && bytes.EqualFold(r.rest[:len(word)], []byte(word)) {
			found, length = i, len(word)
		}
	}
	if length == 0 {
		shown := r.rest
		if end := bytes.IndexAny(shown, blanks); end >= 0 {
			shown = shown[:end]
		}
		return badInput(`invalid value "%s" for "%s"`, shown, item.spelled).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[length:]
	if item.slot == weekdaySlot {
		err := r.store(item, int64(found))
		r.fields[weekdaySlot]++
		return err
	}
	return r.store(item, int64(found)+bit(item.slot == monthSlot))
}

func (r *dateReader) readInteger(item *dateItem, fixedWidth bool) (int64, error) {
	if item.keyword == "Y,YYY" {
		return r.readGroupedYear()
	}
	from := bytes.TrimLeft(r.rest, blanks)
	field := from[:min(len(from), item.width)]
	n, used := leadingInteger(from)
	if fixedWidth {
		if len(field) < item.width {
			return 0, badInput(`source string too short for "%s" formatting field`, item.spelled).
				WithDetail("Field requires %d characters, but only %d remain.", item.width, len(field)).
				WithHint(`If your source string is not fixed-width, try using the "FM" modifier.`)
		}
		n, used = leadingInteger(field)
	}
	switch {
	case used == 0 || fixedWidth && used < item.width:
		return 0, badInput(`invalid value "%s" for "%s"`, bytes.ToValidUTF8(field, nil), item.spelled).
			WithDetail("Value must be an integer.")
	case !types.Int4.Holds(n):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, item.spelled)
	}
	r.rest = from[used:]
	return n, nil
}

func (r *dateReader) readGroupedYear() (int64, error) {
	from := bytes.TrimLeft(r.rest, blanks)
	thousands, used := leadingInteger(from)
	if after, found := bytes.CutPrefix(from[used:], []byte(",")); found && used > 0 {
		after = bytes.TrimLeft(after, blanks)
		if years, used := leadingInteger(after[:min(len(after), 3)]); used > 0 {
			r.rest = after[used:]
			return thousands*1000 + years, nil
		}
	}
	return 0, badInput(`invalid input string for "Y,YYY"`)
}

// leadingInteger reads an optional sign and digits, and says how many bytes they took.
// A number beyond 32 bits comes out as some other that is.
func leadingInteger(s []byte) (n int64, used int) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		used++
	}
	start := used
	for ; used < len(s) && isDigit(s[used]); used++ {
		n = min(n*10+int64(s[used]-'0'), math.MaxUint32)
	}
	switch {
	case used == start:
		return 0, 0
	case s[0] == '-':
		return -n, used
	}
	return n, used
}
