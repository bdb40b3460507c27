package format

import (
	"regexp"
	"strings"
	"time"

	"github.com/freshet-db/freshet/internal/options"
	"github.com/freshet-db/freshet/sql/types"
)

// The formats.
const (
	CSV   = "csv"
	JSON  = "json"
	Text  = "text"
	Bytes = "bytes"
)

// The envelopes under which records are changes.
const (
	Diff     = "diff"
	Debezium = "debezium"
)

// The limits. Input beyond them is rejected.
const (
	// MaxRecordBytes bounds a line, a CSV record or a JSON object.
	MaxRecordBytes = 16 << 20
	// MaxWholeBytes bounds a file that is read as one row.
	MaxWholeBytes = 256 << 20
	// MaxNesting bounds the depth of JSON objects and arrays.
	MaxNesting = 256
	// MaxColumns bounds inferred columns.
	MaxColumns = 1600
)

// Spec says how to read an input.
type Spec struct {
	Format  string
	Options Options
	Columns []types.Column
	// Defaults is empty, or has for each column what an absent field gives.
	Defaults []*types.Value
	Zone     *time.Location
	// RefuseChangeLog rejects data that has both a _time and a _diff field.
	RefuseChangeLog bool
	// Unused is empty, or says for each column whether nobody reads it. A decoder
	// may leave NULL in such a column, but rejects the same records.
	Unused []bool
	// Envelope is Diff or Debezium. With any other, each record is one inserted row.
	Envelope string
	// Key has the positions of the key's columns. Under Debezium, a retracted row
	// may be NULL in all others, and an update may come as its new row alone.
	Key []int
}

func (s *Spec) defaultOf(column int) *types.Value {
	if column < len(s.Defaults) {
		return s.Defaults[column]
	}
	return nil
}

func (s *Spec) seeksTotals() bool { return s.Options.totals != keepTotals && s.Envelope != Diff }

func (s *Spec) whole() bool { return s.Format == Bytes || s.Options.wholeFile }

// Options are a format's options. The zero value detects or defaults them all.
type Options struct {
	delimiter, quote, decimal byte
	noQuote                   bool
	headerGiven, noHeader     bool
	nullGiven                 bool
	null                      string
	skipGiven                 bool
	skipRows                  int64
	encoding                  string
	dateOrder                 string
	totals                    string
	wholeFile                 bool
}

var optionNames = map[string][]string{
	CSV:   {"delimiter", "header", "quote", "null", "skip_rows", "encoding", "date_format", "decimal", "totals"},
	JSON:  {"encoding", "date_format", "decimal"},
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
		wholeFile:   r.Choice("split", "line", "line", "file") == "file",
		totals:      r.Choice("totals", rejectTotals, rejectTotals, skipTotals, keepTotals),
		delimiter:   readCharacter(r, "delimiter"),
	}
	if !o.noQuote {
		o.quote = readCharacter(r, "quote")
	}
	if o.delimiter != 0 && o.delimiter == o.quoteByte() {
		r.Invalid("delimiter", "a character other than the quote")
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
	switch {
	case !r.Has(name):
	case value == `\t` || strings.EqualFold(value, "tab"):
		return '\t'
	case len(value) == 1 && value[0] > 0 && value[0] < 0x80 && !isLineEnd(value[0]):
		return value[0]
	default:
		r.Invalid(name, "one ASCII character that is not a line end")
	}
	return 0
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
