package format

import (
	"bytes"
	"regexp"
	"strconv"
)

// The orders of a date's fields. They are stored on disk.
const (
	dayFirst   = "dmy"
	monthFirst = "mdy"
	yearFirst  = "ymd"
)

func isDateSeparator(c byte) bool { return c == '-' || c == '/' || c == '.' }

// beginsWithYear reports whether text begins as 2025-03-04 or 2025/3/4 does.
func beginsWithYear(text []byte) bool {
	year := skipDigits(text, 0)
	if year < 4 || year == len(text) || !isDateSeparator(text[year]) {
		return false
	}
	month := skipDigits(text, year+1)
	return month > year+1 && month < len(text) && text[month] == text[year]
}

var (
	// spelledDate matches dates with a month's name, a day and a year.
	spelledDate = regexp.MustCompile(`(?i)^([a-z]{3,9},? )?(\d{1,4}[- /]+` + monthName + `[- /,]+\d{2,4}|` +
		monthName + `[- /]+\d{1,2}[- /,]+\d{2,4}|\d{2}` + monthName + `\d{4})\b`)
	// ornaments matches what PostgreSQL does not read in "Sept. 4th" and "4. Mar".
	ornaments = regexp.MustCompile(`(?i)(\d)(?:st|nd|rd|th)(?: of)?\b|(^\d{1,2}|[a-z]{3})\.`)
	// otherDate matches the rest of what PostgreSQL reads in one way only, and
	// in the same way on any day.
	otherDate = regexp.MustCompile(`(?i)^([-+]?infinity$|\d{8}($|[t ]))`)
)

const monthName = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`

// plainSpelling returns a date with a month's name as PostgreSQL reads it, or nil for other text.
func plainSpelling(text []byte) []byte {
	if spelledDate.Match(text) {
		return text
	}
	if text = ornaments.ReplaceAll(text, []byte("$1$2")); spelledDate.Match(text) {
		return text
	}
	return nil
}

// namedOffset matches the GMT-5 of a web form, and the GMT+0100 (Central European Time) of JavaScript.
var namedOffset = regexp.MustCompile(`(?i) ?(?:GMT|UTC)([-+][\d:]+)(?: \([^()]*\))?$`)

// plainClock respells the time after a date, for PostgreSQL's parser. That takes no
// comma in 10:11:12,345 and no narrow space before PM, and puts GMT+1 west of Greenwich.
func plainClock(text []byte) []byte {
	if i := bytes.LastIndexByte(text, ','); i > 6 && i+1 < len(text) && text[i-3] == ':' && text[i-6] == ':' && isDigit(text[i+1]) {
		text = bytes.Clone(text)
		text[i] = '.'
	}
	if !isPlainASCII(text) {
		text = bytes.ReplaceAll(text, []byte("\u202f"), []byte(" "))
	}
	if bytes.ContainsAny(text, "GUgu") {
		text = namedOffset.ReplaceAll(text, []byte(" $1"))
	}
	return text
}

// shortDate is a date in digits that does not begin with a full year.
type shortDate struct {
	fields    [3]int
	separator byte
	fullYear  bool
	// rest is the time, if there is one.
	rest []byte
}

func splitShortDate(text []byte) (d shortDate, ok bool) {
	start := 0
	for i := range d.fields {
		end := skipDigits(text, start)
		d.fullYear = i == 2 && end-start == 4
		if end == start || end-start > 2 && !d.fullYear {
			return d, false
		}
		for _, c := range text[start:end] {
			d.fields[i] = d.fields[i]*10 + int(c-'0')
		}
		if i == 2 {
			d.rest = text[end:]
			break
		}
		if end == len(text) || !isDateSeparator(text[end]) || i == 1 && text[end] != d.separator {
			return d, false
		}
		d.separator, start = text[end], end+1
	}
	return d, len(d.rest) == 0 || d.rest[0] == ' ' || d.rest[0] == 'T' || d.rest[0] == ','
}

// shownOrder returns the order that d must be in, or "". Nobody writes the
// month first with points, and a short year shows only that the month is first.
func (d shortDate) shownOrder() string {
	switch first, second := d.fields[0], d.fields[1]; {
	case first > 31 || second > 31:
	case d.fullYear && second <= 12 && (first > 12 || d.separator == '.'):
		return dayFirst
	case first <= 12 && second > 12:
		return monthFirst
	}
	return ""
}

// appendISO appends d with its year first. Short years are 1970 to 2069.
func (d shortDate) appendISO(dst []byte, order string) []byte {
	day, month, year := d.fields[0], d.fields[1], d.fields[2]
	switch order {
	case monthFirst:
		day, month = month, day
	case yearFirst:
		day, year = year, day
	}
	if !d.fullYear {
		year = 1970 + (year+30)%100
	}
	for width := 1000; width > 1 && year < width; width /= 10 {
		dst = append(dst, '0')
	}
	dst = append(strconv.AppendInt(dst, int64(year), 10), '-')
	dst = append(dst, byte('0'+month/10), byte('0'+month%10), '-', byte('0'+day/10), byte('0'+day%10))
	return append(dst, d.rest...)
}
