package options

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// Reader reads options by name. A method returns its fallback for an option
// that is absent or invalid, and Err holds the first mistake.
type Reader struct {
	Values map[string]string
	Err    error
}

// Only refuses every option but the known ones. The owner completes the
// sentence "unknown option for …".
func (r *Reader) Only(owner string, known ...string) {
	for _, name := range slices.Sorted(maps.Keys(r.Values)) {
		if !slices.Contains(known, name) {
			r.fail(sqlerr.New(sqlerr.InvalidParameterValue, "unknown option %q for %s", name, owner).
				WithHint("The options are: %s.", strings.Join(slices.Sorted(slices.Values(known)), ", ")))
		}
	}
}

// Fixed refuses those of the options that ALTER has changed which are among the fixed ones.
func (r *Reader) Fixed(changed []string, fixed ...string) {
	for _, name := range changed {
		if slices.Contains(fixed, name) {
			r.fail(sqlerr.FixedOption(name))
		}
	}
}

// Has reports whether an option was given.
func (r *Reader) Has(name string) bool {
	_, given := r.Values[name]
	return given
}

// Invalid refuses an option's value. Expected completes the sentence "Use …".
func (r *Reader) Invalid(name, expected string) {
	r.fail(sqlerr.New(sqlerr.InvalidParameterValue, "invalid value for option %s: %q", name, r.Values[name]).
		WithHint("Use %s.", expected))
}

// Needs refuses an option that was given without another.
func (r *Reader) Needs(name, other string) {
	r.fail(sqlerr.New(sqlerr.InvalidParameterValue, "option %s needs option %s", name, other))
}

func (r *Reader) fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

func read[T any](r *Reader, name string, fallback T, expected string, parse func(string) (T, bool)) T {
	if !r.Has(name) {
		return fallback
	}
	value, ok := parse(strings.ToLower(strings.TrimSpace(r.Values[name])))
	if !ok {
		r.Invalid(name, expected)
		return fallback
	}
	return value
}

// Choice reads one of some lower-case words, written in any case.
func (r *Reader) Choice(name, fallback string, choices ...string) string {
	return read(r, name, fallback, "'"+strings.Join(choices, "' or '")+"'", func(text string) (string, bool) {
		return text, slices.Contains(choices, text)
	})
}

var booleans = map[string]bool{
	"true": true, "t": true, "on": true, "yes": true, "1": true,
	"false": false, "f": false, "off": false, "no": false, "0": false,
}

// Bool reads true or false.
func (r *Reader) Bool(name string, fallback bool) bool {
	return read(r, name, fallback, "true or false", func(text string) (bool, bool) {
		value, ok := booleans[text]
		return value, ok
	})
}

// Count reads a whole number that is not negative.
func (r *Reader) Count(name string, fallback int64) int64 {
	return read(r, name, fallback, "a whole number, 0 or more", func(text string) (int64, bool) {
		value, err := strconv.ParseInt(text, 10, 64)
		return value, err == nil && value >= 0
	})
}

// Positive reads a finite number above zero.
func (r *Reader) Positive(name string, fallback float64) float64 {
	return read(r, name, fallback, "a number above 0", func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(text, 64)
		return value, err == nil && value > 0 && !math.IsInf(value, 0)
	})
}

var durationUnits = strings.NewReplacer(" ", "",
	"microseconds", "us", "microsecond", "us", "milliseconds", "ms", "millisecond", "ms",
	"seconds", "s", "second", "s", "secs", "s", "sec", "s",
	"minutes", "m", "minute", "m", "mins", "m", "min", "m", "hours", "h", "hour", "h")

// Duration reads a time above zero, such as '250ms' or '1 minute'.
func (r *Reader) Duration(name string, fallback time.Duration) time.Duration {
	const expected = "a time above zero with its unit, such as '100ms', '5s' or '1 minute'"
	return read(r, name, fallback, expected, func(text string) (time.Duration, bool) {
		value, err := time.ParseDuration(durationUnits.Replace(text))
		return value, err == nil && value > 0
	})
}

// Size reads a number of bytes above zero, such as '500MB' or '2GiB'.
func (r *Reader) Size(name string, fallback int64) int64 {
	return read(r, name, fallback, "a size above zero, such as '500MB' or '2GiB'", func(text string) (int64, bool) {
		value, err := humanize.ParseBytes(text)
		return int64(value), err == nil && int64(value) > 0
	})
}
