package functions

import "github.com/freshet-db/freshet/sql/types"

// These loops serve time windows, whose intervals are constants. Each doubts whatever is unusual.

// withBatchLoop gives a function a loop to try first. If it reports a doubt, the rows are redone one by one.
func (f *Function) withBatchLoop(loop func(c *Call) (sure bool)) *Function {
	careful := f.Kernel
	f.Kernel = func(c *Call) {
		if c.Out.Type.Limited || !loop(c) {
			careful(c)
		}
	}
	return f
}

// isFixed reports whether an argument has one word in all the rows, as a constant does.
func (c *Call) isFixed(arg int) bool {
	words, differs := c.Args[arg].Words, int64(0)
	for _, row := range c.Rows {
		differs |= words[row] ^ words[c.Rows[0]]
	}
	return differs == 0
}

// fixedLength returns a constant interval in microseconds, if it has no months, and is under
// two centuries. Unless evenDays says that they have 24 hours, it must have no days.
func (c *Call) fixedLength(arg int, evenDays bool) (micros int64, ok bool) {
	const mostDays = 1 << 15
	s := interval.get(c.Args[arg], int(c.Rows[0]))
	days := int64(s.Days)
	// Parts of opposite signs could leave the range of timestamps and come back.
	return days*types.MicrosPerDay + s.Micros, s.Months == 0 && (days == 0 || evenDays && days < 0 == (s.Micros < 0) || evenDays && s.Micros == 0) &&
		max(days, -days) < mostDays && s.Micros > -mostDays*types.MicrosPerDay && s.Micros < mostDays*types.MicrosPerDay && c.isFixed(arg)
}

func finiteTimes(c *Call) bool {
	for _, row := range c.Rows {
		c.Out.Words[row] = bit(types.IsFinite(c.Args[0].Words[row]))
	}
	return true
}

// shiftTimes adds sign times an interval to timestamps of a kind.
func shiftTimes(kind types.Kind, sign int64) func(*Call) bool {
	return func(c *Call) bool {
		length, ok := c.fixedLength(1, kind == types.Timestamp)
		if !ok || kind == types.Date {
			return false
		}
		times, out := c.Args[0].Words, c.Out.Words
		for _, row := range c.Rows {
			if out[row] = times[row] + sign*length; !types.ValidTimestamp(times[row]) || !types.ValidTimestamp(out[row]) {
				return false
			}
		}
		return true
	}
}

// binTimes is date_bin. It divides only when a time is not in the bin of the one before.
func binTimes(c *Call) bool {
	width, ok := c.fixedLength(0, true)
	if !ok || width <= 0 || !c.isFixed(2) {
		return false
	}
	stride, times, origin := interval.get(c.Args[0], int(c.Rows[0])), c.Args[1].Words, c.Args[2].Words[c.Rows[0]]
	var start, end int64
	for _, row := range c.Rows {
		if time := times[row]; time < start || time >= end {
			var err error
			if start, err = bin(stride, time, origin); err != nil || !types.IsFinite(time) {
				return false
			}
			// Within the bin, the distance from the origin must not overflow either.
			if _, fits := types.SubInt64(start+width, origin); !fits {
				return false
			}
			end = start + width
		}
		c.Out.Words[row] = start
	}
	return true
}
