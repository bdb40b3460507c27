package unnest

import (
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/planner/internal/logical"
	"github.com/freshet-db/freshet/sql/functions"
	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

var errSeveralRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

// singleRow is true of a count of one, and fails for a greater count.
var singleRow = functions.Internal(&functions.Function{
	Name: "single_row", Args: []types.Kind{types.Int8}, Result: types.Bool,
	Kernel: func(c *functions.Call) {
		for _, row := range c.Rows {
			if c.Out.Words[row] = 1; c.Args[0].Words[row] > 1 {
				c.Fail(row, errSeveralRows)
			}
		}
	},
})

// value joins a subquery to the rows, and returns the expression for its value.
func (r *outerRows) value(s *logical.Subquery, args []*logical.Expr, g guard) *logical.Expr {
	switch s.Kind {
	case logical.Scalar:
		return r.scalar(s, r.evaluate(s.Root, s.Parameters, args, g))
	case logical.Exists:
		rows := r.evaluate(withoutSelectList(s.Root), s.Parameters, args, g)
		return r.found(rows.node, alike(rows.outer, rows.inner))
	}
	operand := r.column(args[len(s.Parameters)], g)
	if isClockOnly(s) {
		// It fails for every row or for none, so it needs no gate.
		return r.threshold(operand, s.Inequality, s.Result, evaluated{node: r.copyTree(s.Root)})
	}
	if s.Kind == logical.Compared {
		return r.threshold(operand, s.Inequality, s.Result, r.evaluate(s.Root, s.Parameters, args, g))
	}
	return r.quantified(s, operand, r.evaluate(s.Root, s.Parameters, args, g))
}

func withoutSelectList(node logical.Node) logical.Node {
	if project, ok := node.(*logical.Project); ok {
		return withoutSelectList(project.Input)
	}
	return node
}

// attach joins to each row the one row of input, if any, that its keys match. It
// returns the given values over that row, which are NULL where there is none.
func (r *outerRows) attach(input logical.Node, keys []logical.JoinKey, values ...*logical.Expr) []*logical.Expr {
	// New ids throughout, since one subquery may be attached twice.
	project := &logical.Project{Input: input}
	rename := func(e *logical.Expr) logical.ColumnID {
		id := r.define(project, "", e)
		if e.Op == logical.OpColumn {
			*r.q.Column(id) = *r.q.Column(e.Column)
		}
		return id
	}
	for i, key := range keys {
		keys[i].Right = rename(r.q.Read(key.Right))
	}
	attached := make([]*logical.Expr, len(values))
	for i, value := range values {
		attached[i] = r.q.Read(rename(value))
	}
	r.node = leftJoin(r.node, project, keys)
	return attached
}

// found returns whether any rows of input match the keys.
func (r *outerRows) found(input logical.Node, keys []logical.JoinKey) *logical.Expr {
	marked := &logical.Project{Input: input}
	for _, key := range keys {
		r.q.Compute(marked, "", r.q.Read(key.Right))
	}
	mark := r.define(marked, "found", logical.Bool(true))
	return coalesce(r.attach(&logical.Reduce{Input: marked, Keys: marked.Output()}, keys, r.q.Read(mark))[0], logical.Bool(false))
}

// aggregate adds a count, a minimum or a maximum to a Reduce.
func (u *unnester) aggregate(n *logical.Reduce, function plan.AggregateFunc, arg logical.ColumnID) *logical.Expr {
	column := logical.Column{Type: types.Of(types.Int8)}
	if function == plan.Min || function == plan.Max {
		column.Type = u.q.Column(arg).Type
	}
	id := u.q.NewColumn(column)
	n.Aggregates = append(n.Aggregates, logical.Aggregate{ID: id, Func: function, Arg: arg})
	return u.q.Read(id)
}

// scalar leaves the check for several rows in the expression, so that it fails
// only the outer rows that reach it.
func (r *outerRows) scalar(s *logical.Subquery, rows evaluated) *logical.Expr {
	keys := alike(rows.outer, rows.inner)
	if logical.Derive(s.Root).Unique(nil) {
		return r.attach(rows.node, keys, r.q.Read(s.Result))[0]
	}
	summary := &logical.Reduce{Input: rows.node, Keys: rows.inner}
	attached := r.attach(summary, keys, r.aggregate(summary, plan.CountRows, 0), r.aggregate(summary, plan.Min, s.Result))
	return logical.When(logical.Call(singleRow, attached[0]), attached[1])
}

// decidingExtremes has, for each comparison, the values that pass it if any does.
var decidingExtremes = map[string][]plan.AggregateFunc{
	"<": {plan.Max}, "<=": {plan.Max}, ">": {plan.Min}, ">=": {plan.Min}, "<>": {plan.Min, plan.Max},
}

// quantified computes ANY without pairing every operand with every row: equality
// is a join key, and the other comparisons need only the extremes.
func (r *outerRows) quantified(s *logical.Subquery, operand logical.ColumnID, rows evaluated) *logical.Expr {
	passes := logical.Predicate(logical.OpOr)
	if s.Comparison.Name == "=" {
		shared := logical.Share(rows.node)
		rows.node = logical.Copy(shared)
		keys := append(alike(rows.outer, rows.inner), logical.JoinKey{Left: operand, Right: s.Result})
		passes.Args = append(passes.Args, r.found(shared, keys))
	}
	// The counts stay out of the join, where each change to them would touch every outer row.
	summary := &logical.Reduce{Input: rows.node, Keys: rows.inner}
	all, zero := r.aggregate(summary, plan.CountRows, 0), logical.Constant(types.Of(types.Int8), types.Value{})
	values := []*logical.Expr{logical.Compare(">", all, zero), logical.Compare(">", all, r.aggregate(summary, plan.Count, s.Result))}
	for _, extreme := range decidingExtremes[s.Comparison.Name] {
		values = append(values, r.aggregate(summary, extreme, s.Result))
	}
	attached, sameKeys := logical.Node(summary), logical.ShareKeyEncoding(r.q.Column(operand).Type.Kind, r.q.Column(s.Result).Type.Kind)
	if _, _, inequality, ok := logical.Call(s.Comparison, r.q.Read(operand), r.q.Read(s.Result)).Inequality(); ok && r.q.Maintained && sameKeys {
		// So does the extreme, which moves past few of them.
		shared := logical.Share(summary)
		rows.node, attached = logical.Copy(shared), shared
		passes.Args, values = append(passes.Args, r.threshold(operand, inequality, values[2].Column, rows)), values[:2]
	}
	values = r.attach(attached, alike(rows.outer, rows.inner), values...)
	hasRows, hasNull := coalesce(values[0], logical.Bool(false)), values[1]
	for _, extreme := range values[2:] {
		passes.Args = append(passes.Args, logical.Call(s.Comparison, r.q.Read(operand), extreme))
	}
	meetsNull := logical.Predicate(logical.OpOr, hasNull, logical.Predicate(logical.OpIsNull, r.q.Read(operand)))
	unknown := logical.Predicate(logical.OpAnd, meetsNull, logical.Constant(hasRows.Type, types.Null))
	return logical.Predicate(logical.OpAnd, hasRows, passes.WithArgs(append(passes.Args, unknown)))
}
