package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/types"
)

// findThresholds makes a subquery of each comparison in e with a limit that moves
// while the rows stay: the clock, or a subquery. As part of a join, the limit
// would touch every row whenever it changed.
func (u *unnester) findThresholds(e *logical.Expr) *logical.Expr {
	e = clockAlone(inOneKind(e.MapArgs(u.findThresholds)))
	if left, right, ok := e.Equality(); ok && e.ReadsClock() {
		return u.findThresholds(logical.Predicate(logical.OpAnd, logical.Compare(">=", left, right), logical.Compare("<=", left, right)))
	}
	if e.Op == logical.OpCall && e.Function.Name == "<>" && e.ReadsClock() && logical.ShareKeyEncoding(e.Args[0].Type.Kind, e.Args[1].Type.Kind) {
		return logical.Predicate(logical.OpNot, u.findThresholds(logical.Compare("=", e.Args[0], e.Args[1])))
	}
	value, limit, inequality, ok := e.Inequality()
	for side := 0; ok && side < 2; side++ {
		if s, args := u.limitOf(limit); s != nil && !value.ReadsClock() && (limit.ReadsClock() || !logical.ColumnsOf(value).Empty()) {
			s.Inequality = inequality
			return &logical.Expr{Op: logical.OpSubquery, Type: e.Type, Subquery: s, Args: append(args, value), Position: e.Position}
		}
		value, limit, inequality = limit, value, inequality.Reversed()
	}
	return e
}

// limitOf returns the subquery that gives e, and its parameters' values, if e is a moving limit.
func (u *unnester) limitOf(e *logical.Expr) (*logical.Subquery, []*logical.Expr) {
	project, s := &logical.Project{Input: logical.OneRow()}, &logical.Subquery{Kind: logical.Compared}
	var args []*logical.Expr
	switch scalar := castFrom(e); {
	case scalar.Op == logical.OpSubquery && scalar.Subquery.Kind == logical.Scalar && logical.Derive(scalar.Subquery.Root).Unique(nil):
		u.once(&scalar.Subquery.Root)
		project.Input, s.Parameters, args = scalar.Subquery.Root, scalar.Subquery.Parameters, slices.Clone(scalar.Args)
		e = replace(e, func(part *logical.Expr) bool { return part == scalar }, func(*logical.Expr) *logical.Expr { return u.q.Read(scalar.Subquery.Result) })
		// Its input holds no subquery any more, and must not be unnested again.
		u.done[&s.Root] = true
	case !logical.ColumnsOf(e).Empty() || !e.HasSubquery() && !e.ReadsClock():
		return nil, nil
	case e.ReadsClock():
		clock := &logical.Clock{Column: u.q.NewColumn(logical.Column{Name: "now", Type: types.Of(types.TimestampTZ)})}
		project.Input, e = clock, replace(e, isClockCall, func(call *logical.Expr) *logical.Expr { return castTo(u.q.Read(clock.Column), call.Type) })
	}
	s.Root, s.Result = project, u.define(project, "", e)
	return s, args
}

func isClockCall(e *logical.Expr) bool {
	return e.Op == logical.OpCall && logical.TellsTime(e.Function)
}

// castFrom returns e without the calls around it that take one argument and keep NULL.
func castFrom(e *logical.Expr) *logical.Expr {
	for len(e.Args) == 1 && (e.Op == logical.OpRelabel || e.Op == logical.OpCall && !e.Function.SeesNulls) {
		e = e.Args[0]
	}
	return e
}

func castTo(e *logical.Expr, t types.Type) *logical.Expr {
	if e.Type.Plain() == t {
		return e
	}
	cast, _ := functions.Cast(e.Type, t, functions.Explicit)
	return logical.Call(cast, e)
}

func replace(e *logical.Expr, matches func(*logical.Expr) bool, with func(*logical.Expr) *logical.Expr) *logical.Expr {
	if matches(e) {
		return with(e)
	}
	return e.MapArgs(func(arg *logical.Expr) *logical.Expr { return replace(arg, matches, with) })
}

// inOneKind rewrites a comparison between the clock and another kind of time to
// have the wider kind on both sides, so that keys decide it.
func inOneKind(e *logical.Expr) *logical.Expr {
	if e.Op != logical.OpCall || !slices.Contains(logical.Comparisons, e.Function.Name) || !e.ReadsClock() {
		return e
	}
	left, right := e.Args[0].Type.Kind, e.Args[1].Type.Kind
	if left == right || min(left, right) < types.Date || max(left, right) > types.TimestampTZ {
		return e
	}
	wider := types.Of(max(left, right))
	return logical.Compare(e.Function.Name, castTo(e.Args[0], wider), castTo(e.Args[1], wider))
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

// threshold compares a column of each row with the limit in the one row, if any,
// that it has among the given ones.
func (r *outerRows) threshold(column logical.ColumnID, inequality plan.Inequality, limit logical.ColumnID, rows evaluated) *logical.Expr {
	result := r.q.NewColumn(logical.Column{Type: types.Of(types.Bool)})
	r.node = &logical.Threshold{
		Input: r.node, Limits: rows.node, Keys: alike(rows.outer, rows.inner), Column: column, Limit: limit, Result: result, Inequality: inequality,
	}
	return r.q.Read(result)
}

func (d *domain) pushThreshold(n *logical.Threshold) (logical.Node, []logical.ColumnID) {
	input, columns := d.push(n.Input)
	if n.Input = input; d.dependent.In(n.Limits) {
		limits, own := d.push(n.Limits)
		n.Limits, n.Keys = limits, append(n.Keys, alike(columns, own)...)
	} else {
		n.Limits = d.independent(n.Limits)
	}
	return n, columns
}
