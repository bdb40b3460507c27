package format

import (
	"fmt"
	"time"

	"github.com/freshet-db/freshet/sql/types"
)

// timeUnits has how many of each make a second.
var timeUnits = map[string]int64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}

// isCount reports whether text is digits, perhaps with a minus and a decimal point.
func isCount(text []byte) bool {
	_, digits := cutMinus(text)
	end := skipDigits(digits, 0)
	if end > 0 && end+1 < len(digits) && digits[end] == '.' {
		end = skipDigits(digits, end+1)
	}
	return end > 0 && end == len(digits)
}

// countMicros returns a number of units, of which perSecond make a second, in microseconds.
func countMicros(text []byte, perSecond int64) (int64, error) {
	count, err := types.ParseDecimal(string(text))
	if err != nil {
		return 0, err
	}
	shift := int32(6)
	for ; perSecond > 1; perSecond /= 10 {
		shift--
	}
	if count.Form == types.Finite {
		if micros, fits := count.Shift(shift).Round(0).Int64(); fits {
			return micros, nil
		}
	}
	return 0, fmt.Errorf("the time %s is out of range", excerpt(text))
}

// unixTimestamp returns the timestamp word of a count of units since 1970.
func unixTimestamp(text []byte, perSecond int64) (int64, error) {
	micros, err := countMicros(text, perSecond)
	word, fits := types.AddInt64(micros, types.UnixEpochMicros)
	if err == nil && (!fits || !types.ValidTimestamp(word)) {
		err = types.ErrTimestampRange
	}
	return word, err
}

// appendWordText appends the text form of a valid word of a kind, in UTC.
func appendWordText(dst []byte, kind types.Kind, word int64) []byte {
	return types.FormatText(dst, &types.Vector{Type: types.Of(kind), Words: []int64{word}}, 0, time.UTC)
}

// convertCount appends the date or time that is so many of the time_unit after the start of 1970, in UTC.
func (d *Decoder) convertCount(v *types.Vector, text []byte) error {
	word, err := unixTimestamp(text, d.spec.Options.perSecond)
	if err != nil {
		return err
	}
	d.scratch = appendWordText(d.scratch[:0], types.TimestampTZ, word)
	return v.AppendText(d.scratch, d.zone)
}
