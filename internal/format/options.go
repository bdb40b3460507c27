package format

import (
	"regexp"
	"strings"

	"github.com/freshet-db/freshet/internal/options"
)

// Options are a format's options. The zero value detects or defaults them all.
type Options struct {
	delimiter, comment     string
	quote, escape, decimal byte
	noQuote, noEscape      bool
	headerGiven, noHeader  bool
	nullGiven              bool
	null                   string
	skipGiven              bool
	skipRows               int64
	encoding               string
	dateOrder              string
	totals                 string
	split                  string
	rejectsZeros           bool
	// perSecond is how many of the time_unit make a second, or 0.
	perSecond int64
}

// The values of the option split.
const (
	splitLines    = "line"
	splitElements = "element"
	splitFile     = "file"
)

var optionNames = map[string][]string{
	CSV: {"delimiter", "header", "quote", "escape", "comment", "null", "skip_rows", "encoding", "date_format", "time_unit",
		"decimal", "leading_zeros", "totals"},
	JSON:  {"encoding", "date_format", "time_unit", "decimal", "leading_zeros", "split"},
	Text:  {"encoding", "split"},
	Bytes: {},
}

// OptionNames returns the options of a format, and whether the format exists.
func OptionNames(format string) ([]string, bool) {
	names, known := optionNames[format]
	return names, known
}

// ReadOptions reads the options of all formats, leaving mistakes in r.Err.
func ReadOptions(r *options.Reader) Options {
	o := Options{
		headerGiven: r.Has("header"),
		noHeader:    !r.Bool("header", true),
		nullGiven:   r.Has("null"),
		null:        r.Values["null"],
		skipGiven:   r.Has("skip_rows"),
		skipRows:    r.Count("skip_rows", 0),
		noQuote:     r.Has("quote") && r.Values["quote"] == "",
		noEscape:    r.Has("escape") && r.Values["escape"] == "",
		split:       r.Choice("split", "", splitLines, splitElements, splitFile),
		perSecond:   timeUnits[r.Choice("time_unit", "", "s", "ms", "us", "ns")],
		comment:     readMarker(r, "comment"),
		totals:      r.Choice("totals", rejectTotals, rejectTotals, skipTotals, keepTotals),
		delimiter:   readMarker(r, "delimiter"),
	}
	o.rejectsZeros = r.Choice("leading_zeros", "drop", "drop", "reject") == "reject"
	if !o.noQuote {
		o.quote = readCharacter(r, "quote")
	}
	if !o.noEscape {
		if o.escape = readCharacter(r, "escape"); o.escape == o.quoteByte() {
			o.escape = 0
		}
	}
	if strings.IndexByte(o.delimiter, o.quoteByte()) >= 0 {
		r.Invalid("delimiter", "characters other than the quote")
	}
	if mark := r.Choice("decimal", "", ".", ","); mark != "" {
		o.decimal = mark[0]
	}
	if r.Has("encoding") {
		if o.encoding = encodingName(r.Values["encoding"]); o.encoding == "" {
			r.Invalid("encoding", "a name such as 'utf-8', 'utf-16', 'windows-1252' or 'shift_jis'")
		}
	}
	if r.Has("date_format") {
		if o.dateOrder = dateOrderOf(r.Values["date_format"]); o.dateOrder == "" {
			r.Invalid("date_format", "'DD/MM/YYYY', 'MM/DD/YYYY' or 'YYYY/MM/DD'; a time may follow a date in any of them")
		}
	}
	return o
}

// quoteByte returns the quote, or 0 for none.
func (o *Options) quoteByte() byte {
	if o.quote == 0 && !o.noQuote {
		return '"'
	}
	return o.quote
}

func readCharacter(r *options.Reader, name string) byte {
	value := r.Values[name]
	if len(value) == 1 && value[0] > 0 && value[0] < 0x80 && !isLineEnd(value[0]) {
		return value[0]
	}
	if r.Has(name) {
		r.Invalid(name, "one ASCII character that is not a line end, or '' for none")
	}
	return 0
}

func readMarker(r *options.Reader, name string) string {
	value := r.Values[name]
	switch {
	case value == `\t` || strings.EqualFold(value, "tab"):
		return "\t"
	case r.Has(name) && (value == "" || strings.ContainsAny(value, "\r\n\x00")):
		r.Invalid(name, "one or more characters that are not line ends")
		return ""
	}
	return value
}

var datePattern = regexp.MustCompile(`^%?([dmy])[dmy]*[-/.]%?([dmy])[dmy]*[-/.]%?([dmy])[dmy]*([ t]%?[hi].*)?$`)

// dateOrderOf returns the order of the fields in a date_format, or "".
func dateOrderOf(pattern string) string {
	order := strings.ToLower(pattern)
	if fields := datePattern.FindStringSubmatch(order); fields != nil {
		order = fields[1] + fields[2] + fields[3]
	}
	if order == dayFirst || order == monthFirst || order == yearFirst {
		return order
	}
	return ""
}
