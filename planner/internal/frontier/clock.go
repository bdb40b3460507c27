package frontier

import (
	"math"
	"strings"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// ClockLimit returns the limit of a threshold as an expression over the clock's column, if that is all that it reads.
func (a *Analysis) ClockLimit(n *logical.Threshold) (limit *logical.Expr, clock logical.ColumnID, ok bool) {
	limit, input := a.query.Read(n.Limit), n.Limits
	for project, ok := input.(*logical.Project); ok; project, ok = input.(*logical.Project) {
		limit, input = limit.Substitute(project.Definitions()), project.Input
	}
	if read, ok := input.(*logical.Clock); ok && len(n.Keys) == 0 {
		return limit, read.Column, true
	}
	return nil, 0, false
}

// Rises returns what plan.Threshold says under that name, and its Slack.
func (a *Analysis) Rises(n *logical.Threshold) (rises bool, slack int64) {
	limit, _, ok := a.ClockLimit(n)
	if !ok {
		return false, 0
	}
	shift, ok := a.Shift(limit)
	if !ok || !shift.falls {
		return ok || a.numberRises(limit), 0
	}
	if slack = shift.High - shift.Low; limit.Type.Kind == types.Date {
		slack = (slack + day - 1) / day
	}
	return true, slack
}

// numberRises reports whether a number that is computed from a time never falls as that rises.
func (a *Analysis) numberRises(e *logical.Expr) bool {
	if e = e.Bare(); e.Op != logical.OpCall || !isNumber(e.Type) {
		return false
	}
	moved, constants, ok := a.operands(e)
	if !ok {
		return false
	}
	switch name := e.Function.Name; {
	case name == "extract" || name == "date_part":
		shift, ok := a.Shift(e.Args[moved])
		return ok && !shift.falls && strings.EqualFold(constants[0].Bytes, "epoch")
	case len(constants) == 1:
		ok = name == e.Type.Kind.ShortName() || name == "floor" || name == "ceil" || name == "round" || name == "trunc"
	case name == "+" || name == "-" && moved == 0:
	// A quotient of numerics is left out, since how it is rounded depends on its size.
	case name == "*" || name == "/" && moved == 0 && e.Type.Kind != types.Numeric:
		ok = isPositive(e.Args[1-moved].Type, constants[1-moved])
	default:
		ok = false
	}
	return ok && a.numberRises(e.Args[moved])
}

func isNumber(t types.Type) bool {
	return t.Kind.IsInteger() || t.Kind.IsFloat() || t.Kind == types.Numeric
}

func isPositive(t types.Type, value types.Value) bool {
	switch {
	case t.Kind.IsFloat():
		return math.Float64frombits(uint64(value.Word)) > 0
	case t.Kind == types.Numeric:
		return types.DecodeDecimal([]byte(value.Bytes)).Cmp(types.Decimal{}) > 0
	}
	return value.Word > 0
}

// threshold adds to the frontiers of its input that of the rows which the limit may yet cross.
func (a *Analysis) threshold(n *logical.Threshold) Times {
	var crossed []gap
	if limit, _, ok := a.ClockLimit(n); ok {
		if shift, ok := a.Shift(limit); ok {
			crossed = []gap{{to: n.Column, frontier: []plan.Mark{{Relation: plan.ClockID, Offset: shift.Low}}}}
		}
	}
	return a.Times(n.Input).alsoReached(crossed)
}
