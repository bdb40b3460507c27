package unnest

import (
	"slices"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/types"
)

// findThresholds makes a subquery of each comparison in e with a limit that moves
// while the rows stay: the clock, or a subquery. As part of a join, the limit
// would touch every row whenever it changed.
func (u *unnester) findThresholds(e *logical.Expr) *logical.Expr {
	if e = e.MapArgs(u.findThresholds); e.ReadsClock() {
		e = clockAlone(withoutEpoch(logical.InOneKind(e)))
	}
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
		if list, ok := scalar.Subquery.Root.(*logical.Project); ok && isRowwise(list.Input) && len(list.Input.Inputs()) == 0 && len(scalar.Args) == 0 {
			// A subquery without FROM is its expression, which may read the clock.
			if inner := list.Definitions()[scalar.Subquery.Result]; inner.ReadsClock() {
				return u.limitOf(e.Swap(scalar, inner))
			}
		}
		u.once(&scalar.Subquery.Root)
		project.Input, s.Parameters, args = scalar.Subquery.Root, scalar.Subquery.Parameters, slices.Clone(scalar.Args)
		e = e.Swap(scalar, u.q.Read(scalar.Subquery.Result))
		// Its input holds no subquery any more, and must not be unnested again.
		u.done[&s.Root] = true
	case !logical.ColumnsOf(e).Empty() || !e.HasSubquery() && !e.ReadsClock():
		return nil, nil
	case e.ReadsClock():
		clock := &logical.Clock{Column: u.q.NewColumn(logical.Column{Name: "now", Type: types.Of(types.TimestampTZ)})}
		project.Input, e = clock, e.Replace(isClockCall, func(call *logical.Expr) *logical.Expr { return logical.Cast(u.q.Read(clock.Column), call.Type) })
	}
	s.Root, s.Result = project, u.define(project, "", e)
	return s, args
}

// castFrom returns e without the calls around it that take one argument and keep NULL.
func castFrom(e *logical.Expr) *logical.Expr {
	for len(e.Args) == 1 && (e.Op == logical.OpRelabel || e.Op == logical.OpCall && !e.Function.SeesNulls) {
		e = e.Args[0]
	}
	return e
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
