package logical

import (
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// Clock has one row, with the time of the present epoch.
type Clock struct{ Column ColumnID }

// Output implements Node.
func (n *Clock) Output() []ColumnID { return []ColumnID{n.Column} }

// Inputs implements Node.
func (*Clock) Inputs() []*Node { return nil }

// TellsTime reports whether a function gives the start of its statement, cast to its result.
func TellsTime(f *functions.Function) bool {
	switch f.Result {
	case types.TimestampTZ, types.Timestamp, types.Date, types.Time:
		return f.Volatility == functions.PerStatement && len(f.Args) == 0
	}
	return false
}

// ReadsClock reports whether any part of e TellsTime.
func (e *Expr) ReadsClock() bool {
	return e.Any(func(part *Expr) bool { return part.Op == OpCall && TellsTime(part.Function) })
}
