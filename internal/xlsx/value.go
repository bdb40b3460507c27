package xlsx

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/nfp"
)

// numberFormat is as much of a cell's format as says what its number means.
type numberFormat struct {
	date, clock, elapsed bool
	// digits is a pattern of zeros and hyphens, such as 00000-0000, or empty.
	digits string
}

// builtInFormat knows the formats that a workbook names by number alone, those of East Asian and Thai locales included.
func builtInFormat(id int) numberFormat {
	within := func(first, last int) bool { return id >= first && id <= last }
	return numberFormat{
		date:    within(14, 17) || id == 22 || within(27, 31) || id == 36 || within(50, 54) || within(57, 58) || within(71, 74) || id == 77 || id == 81,
		clock:   within(18, 22) || within(32, 35) || id == 45 || id == 47 || within(55, 56) || within(75, 78) || id == 80,
		elapsed: id == 46 || id == 79,
	}
}

var (
	paddedDigits = regexp.MustCompile(`^0[0-]{0,30}0$`)
	digitTokens  = []string{nfp.TokenTypeZeroPlaceHolder, nfp.TokenTypeHashPlaceHolder, nfp.TokenTypeDigitalPlaceHolder, nfp.TokenTypeGeneral}
)

func parseFormat(code string) (f numberFormat) {
	if digits := strings.NewReplacer(`\-`, "-", `"-"`, "-").Replace(code); paddedDigits.MatchString(digits) {
		return numberFormat{digits: digits}
	}
	parser := nfp.NumberFormatParser()
	sections := parser.Parse(code)
	if len(sections) == 0 {
		return f
	}
	monthOrMinute := false
	for _, token := range sections[0].Items {
		switch text := strings.ToLower(token.TValue); {
		case token.TType == nfp.TokenTypeElapsedDateTimes:
			f.elapsed = true
		case slices.Contains(digitTokens, token.TType) && !f.clock && !f.elapsed:
			// Digits after a clock's letters are fractions of a second. Letters after other digits are a unit.
			return numberFormat{}
		case token.TType != nfp.TokenTypeDateTimes:
		case strings.ContainsAny(text, "hs/"):
			f.clock = true
		case text == "m" || text == "mm":
			monthOrMinute = true
		default:
			f.date = true
		}
	}
	f.date = f.date || monthOrMinute && !f.clock
	return f
}

func (b *workbook) readStyles() {
	if b.Styles == nil || b.Styles.CellXfs == nil {
		return
	}
	custom := map[int]numberFormat{}
	if b.Styles.NumFmts != nil {
		for _, f := range b.Styles.NumFmts.NumFmt {
			custom[f.NumFmtID] = parseFormat(f.FormatCode)
		}
	}
	b.styles = make([]numberFormat, len(b.Styles.CellXfs.Xf))
	for i, style := range b.Styles.CellXfs.Xf {
		if style.NumFmtID != nil {
			var defined bool
			if b.styles[i], defined = custom[*style.NumFmtID]; !defined {
				b.styles[i] = builtInFormat(*style.NumFmtID)
			}
		}
	}
}

// daysToYear10000 is where spreadsheets' dates end.
const daysToYear10000 = 2958466

// text returns what to write for a stored number or boolean.
func (b *workbook) text(stored string, style int32) string {
	if style == booleanStyle {
		return strconv.FormatBool(stored != "0" && stored != "false")
	}
	number, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return stored
	}
	var f numberFormat
	if int(style) < len(b.styles) {
		f = b.styles[style]
	}
	switch size := math.Abs(number); {
	case size < daysToYear10000 && (f.elapsed || f.clock && !f.date && number < 1):
		return duration(number)
	case size < daysToYear10000 && (f.date || f.clock):
		return b.moment(number, f.clock)
	case size >= 1e21 || size < 1e-9:
		stored = strconv.FormatFloat(withoutNoise(number), 'g', -1, 64)
	case strings.ContainsAny(stored, ".eE"):
		stored = strconv.FormatFloat(withoutNoise(number), 'f', -1, 64)
	}
	return pad(strings.Replace(stored, ".", cmp.Or(b.decimal, "."), 1), f.digits)
}

// withoutNoise makes 0.3 of 0.30000000000000004, the sum of 0.1 and 0.2. It rounds
// to the 15 digits that spreadsheets show, if the last two of them are then zeros.
func withoutNoise(number float64) float64 {
	shown := strconv.FormatFloat(number, 'e', 14, 64)
	rounded, err := strconv.ParseFloat(shown, 64)
	if whole := number == math.Trunc(number); whole || err != nil || !strings.Contains(shown, "00e") {
		return number
	}
	return rounded
}

// milliseconds are the finest that spreadsheets show, and coarser than the error of a date.
func milliseconds(days float64) int64 { return int64(math.Round(days * 24 * 60 * 60 * 1000)) }

func duration(days float64) string {
	total, sign := milliseconds(math.Abs(days)), ""
	if days < 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%02d:%s", sign, total/time.Hour.Milliseconds(), time.UnixMilli(total).UTC().Format("04:05.999"))
}

func (b *workbook) moment(days float64, withClock bool) string {
	origin := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case b.from1904:
		origin = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	case days > 0 && days < 60:
		// The system of 1900 counts a 29 February that the year did not have.
		days++
	}
	at := time.UnixMilli(origin.UnixMilli() + milliseconds(days)).UTC()
	if !withClock && at.Equal(at.Truncate(24*time.Hour)) {
		return at.Format(time.DateOnly)
	}
	return at.Format("2006-01-02 15:04:05.999")
}

// pad fills a pattern from the right with the digits of a whole number.
func pad(number, pattern string) string {
	if pattern == "" || strings.Trim(number, "0123456789") != "" {
		return number
	}
	filled := []byte(pattern)
	for i := len(filled) - 1; i >= 0 && number != ""; i-- {
		if filled[i] == '0' {
			filled[i], number = number[len(number)-1], number[:len(number)-1]
		}
	}
	return number + string(filled)
}
