package unnest

import (
	"strings"

	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// isClockOnly reports whether a subquery's limit reads the clock and nothing else.
func isClockOnly(s *logical.Subquery) bool {
	project, ok := s.Root.(*logical.Project)
	if !ok || s.Kind != logical.Compared {
		return false
	}
	_, overClock := project.Input.(*logical.Clock)
	return overClock && !project.Items[0].Expr.Any(func(e *logical.Expr) bool { return e.Op == logical.OpSubquery || e.Op == logical.OpOuter })
}

// sinkTimeFilter moves a condition on the clock that cannot fail to the side of a
// join that it reads, and reports whether it did. The join then holds no expired rows.
func sinkTimeFilter(condition *logical.Expr, node logical.Node) bool {
	n, ok := node.(*logical.Join)
	if !ok || !condition.HasSubquery() || !withoutClock(condition).Harmless() {
		return false
	}
	for side, input := range n.Inputs() {
		nullable := [2]bool{n.KeepsRight(), n.KeepsLeft() || len(n.Lateral) > 0}[side]
		if !nullable && logical.ColumnsOf(condition).SubsetOf(logical.SetOf((*input).Output()...)) {
			*input = logical.Filtered(*input, []*logical.Expr{condition})
			return true
		}
	}
	return false
}

// withoutClock puts in place of each comparison with the clock a test that fails when it would.
func withoutClock(e *logical.Expr) *logical.Expr {
	return e.Replace(func(part *logical.Expr) bool { return part.Op == logical.OpSubquery && isClockOnly(part.Subquery) },
		func(comparison *logical.Expr) *logical.Expr {
			return logical.IsNotNull(withoutClock(comparison.Args[0]))
		})
}

func isClockCall(e *logical.Expr) bool {
	return e.Op == logical.OpCall && logical.TellsTime(e.Function)
}

// withoutEpoch rewrites a comparison of extract(epoch FROM a - b) with a constant to
// one of the difference of those times.
func withoutEpoch(e *logical.Expr) *logical.Expr {
	seconds, limit, inequality, ok := e.Inequality()
	if ok && !seconds.ReadsClock() {
		seconds, limit, inequality = limit, seconds, inequality.Reversed()
	}
	if !ok || seconds.Op != logical.OpCall || seconds.Function.Name != "extract" && seconds.Function.Name != "date_part" {
		return e
	}
	field, difference := seconds.Args[0], seconds.Args[1]
	micros := new(logical.Folder).Fold(logical.Cast(limit, types.Of(types.Numeric)))
	ofTimes := difference.Op == logical.OpCall && difference.Function.Name == "-" && difference.Args[0].Type.Kind != types.Interval
	if !strings.EqualFold(field.Value.Bytes, "epoch") || !ofTimes || difference.Type.Kind != types.Interval || micros.Op != logical.OpConstant || micros.IsNull() {
		return e
	}
	exact := types.DecodeDecimal([]byte(micros.Value.Bytes)).Shift(6)
	length, fits := exact.Int64()
	if !fits || exact.Cmp(types.Decimal{Small: length}) != 0 {
		return e
	}
	span := types.Value{Bytes: string(types.AppendSpan(nil, types.Span{Micros: length}))}
	return logical.Compare(inequality.String(), difference, logical.Constant(difference.Type.Plain(), span))
}

// clockAlone rewrites a comparison of a difference, such as now() - ts < interval
// '1 hour', to have the row's time on one side and the clock on the other.
func clockAlone(e *logical.Expr) *logical.Expr {
	difference, length, inequality, ok := e.Inequality()
	if ok && !difference.ReadsClock() {
		difference, length, inequality = length, difference, inequality.Reversed()
	}
	if !ok || difference.Op != logical.OpCall || difference.Function.Name != "-" || len(difference.Args) != 2 {
		return e
	}
	value, clock, symbol := difference.Args[0], difference.Args[1], "+"
	if value.ReadsClock() {
		value, clock, symbol, inequality = clock, value, "-", inequality.Reversed()
	}
	length = new(logical.Folder).Fold(length)
	if !clock.ReadsClock() || value.ReadsClock() || value.Type.Kind != clock.Type.Kind || length.Op != logical.OpConstant || length.IsNull() {
		return e
	}
	if length.Type.Kind == types.Interval {
		// A difference of times is compared by its length, whatever the calendar.
		span, fits := types.DecodeSpan([]byte(length.Value.Bytes)).InMicros()
		if !fits || value.Type.Kind == types.Time {
			return e
		}
		length = logical.Constant(length.Type, types.Value{Bytes: string(types.AppendSpan(nil, span))})
	}
	f, err := functions.ResolveOperator(symbol, logical.TypesOf(clock, length))
	if err != nil || f.Result != value.Type.Kind || f.Args[0] != clock.Type.Kind || f.Args[1] != length.Type.Kind || f.Result.IsFloat() {
		return e
	}
	return logical.Compare(inequality.String(), value, logical.Call(f, clock, length))
}
