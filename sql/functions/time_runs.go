package functions

import (
	"bytes"
	"slices"
	"strings"

	"github.com/freshet-db/freshet/sql/types"
)

// oncePerRun is for a function of a timestamp, which is the argument at an index, and of a text. Of
// neighbouring rows with one text whose times agree, as those of a stream do, it computes only the first.
// wholeSeconds says whether a text makes the function blind to fractions of a second.
func (f *Function) oncePerRun(index int, wholeSeconds func(text []byte) bool) *Function {
	const leastRows = 16
	each := f.Kernel
	f.Kernel = func(c *Call) {
		all, times := c.Rows, c.Args[index].Words
		if len(all) < leastRows || !c.isFixed(1-index) {
			each(c)
			return
		}
		coarse := wholeSeconds(c.Args[1-index].Bytes(int(all[0])))
		c.firsts = c.firsts[:0]
		var low, high int64
		for _, row := range all {
			if time := times[row]; time < low || time >= high {
				c.firsts, low, high = append(c.firsts, row), time, time+1
				if coarse && types.IsFinite(time) {
					_, fraction := types.FloorDiv(time, types.MicrosPerSecond)
					low, high = time-fraction, time-fraction+types.MicrosPerSecond
				}
			}
		}
		failures := len(c.Failures)
		c.Rows = c.firsts
		each(c)
		if c.Rows = all; len(c.Failures) > failures ||
			c.Out.MayHaveNulls() && slices.ContainsFunc(c.firsts, func(row int32) bool { return c.Out.IsNull(int(row)) }) {
			// These are rare, and each row then needs its own.
			c.Failures = c.Failures[:failures]
			each(c)
			return
		}
		firsts, word := c.firsts, int64(0)
		for _, row := range all {
			if len(firsts) > 0 && firsts[0] == row {
				firsts, word = firsts[1:], c.Out.Words[row]
			}
			c.Out.Words[row] = word
		}
	}
	return f
}

// templateIgnoresFractions may be wrongly false.
func templateIgnoresFractions(template []byte) bool {
	for i := 0; i+2 <= len(template); i++ {
		switch string([]byte{template[i] | 0x20, template[i+1] | 0x20}) {
		case "ms", "us", "ff":
			return false
		}
	}
	return true
}

var wholeFields = strings.Fields("minute hour day dow isodow doy week month quarter year isoyear")

// fieldIgnoresFractions may be wrongly false.
func fieldIgnoresFractions(name []byte) bool {
	return slices.ContainsFunc(wholeFields, func(field string) bool { return bytes.EqualFold(name, []byte(field)) })
}
