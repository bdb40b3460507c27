package eval

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/functions"
)

// A call that several expressions of a projection make has one evaluator, which gives its
// last result again if that covers the rows. So it sees no row that the query would not show
// it, and its failures are those that were noted then. No result is overwritten while it is in
// use, since whoever holds one asks only about some of its rows.

// mostShared bounds the search for a call's twin.
const mostShared = 128

// twinOf returns the evaluator of an equal call, or nil.
func (c *compiler) twinOf(e *plan.Call) *call {
	for _, earlier := range c.calls {
		if sameValue(earlier.expr, e) {
			return earlier
		}
	}
	return nil
}

// sameValue may be wrongly false.
func sameValue(a, b plan.Expr) bool {
	switch x := a.(type) {
	case *plan.Column:
		y, ok := b.(*plan.Column)
		return ok && x.Index == y.Index && a.ResultType() == b.ResultType()
	case *plan.Constant:
		y, ok := b.(*plan.Constant)
		return ok && x.Value == y.Value && a.ResultType() == b.ResultType()
	case *plan.Call:
		y, ok := b.(*plan.Call)
		return ok && x.Function == y.Function && x.Function.Volatility <= functions.ZoneDependent && !x.Function.Interacts &&
			a.ResultType() == b.ResultType() && slices.EqualFunc(x.Args, y.Args, sameValue)
	}
	return false
}

// coverage is the rows that a shared call's result is for.
type coverage struct {
	frame int
	rows  []int32
}

// renew reports whether rows need computing, and then takes them as covered.
func (c *coverage) renew(f *frame, rows []int32) bool {
	if c.frame == f.number && (len(c.rows) == f.length || includes(c.rows, rows)) {
		return false
	}
	c.frame, c.rows = f.number, append(c.rows[:0], rows...)
	return true
}

func includes(all, some []int32) bool {
	// A branch would be mispredicted.
	found := 0
	for i := 0; i < len(all) && found < len(some); i++ {
		found += int(boolWord(some[found] == all[i]))
	}
	return found == len(some)
}
