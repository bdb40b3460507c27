package mysql

import (
	"slices"
	"strings"

	my "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/freshet-db/freshet/sql/ast"
)

// aggregateCall is a call of an aggregate or a window function, as written.
type aggregateCall struct {
	ast.Call
}

// as returns the call with another function and arguments.
func (a aggregateCall) as(name string, args ...ast.Expr) *ast.Call {
	a.Name, a.Args = name, args
	return &a.Call
}

// on is as with the first argument, cast.
func (a aggregateCall) on(name string, as coercion) ast.Expr {
	return a.as(name, coerced(a.Args[0], as))
}

func statistic(name string) func(aggregateCall) ast.Expr {
	return func(a aggregateCall) ast.Expr { return a.on(name, asDouble) }
}

func bitwise(a aggregateCall) ast.Expr { return call("mysql_unsigned", a.on(a.Name, asInteger)) }

func unchanged(a aggregateCall) ast.Expr { return &a.Call }

// aggregates has the window functions too.
var aggregates = map[string]func(aggregateCall) ast.Expr{
	"count": count,
	"sum":   func(a aggregateCall) ast.Expr { return a.on("sum", asNumber) },
	"avg": func(a aggregateCall) ast.Expr {
		return byType(a.At, divide, a.on("sum", asNumber), a.on("count", asNumber))
	},
	"group_concat": groupConcat,
	"stddev_pop":   statistic("stddev_pop"),
	"stddev_samp":  statistic("stddev_samp"),
	"var_pop":      statistic("var_pop"),
	"var_samp":     statistic("var_samp"),
	"bit_or":       func(a aggregateCall) ast.Expr { return coalesce(bitwise(a), num(0)) },
	"bit_xor":      func(a aggregateCall) ast.Expr { return coalesce(bitwise(a), num(0)) },
	"bit_and": func(a aggregateCall) ast.Expr {
		return coalesce(bitwise(a), &ast.Literal{Kind: ast.NumberLiteral, Text: "18446744073709551615"})
	},
	"json_arrayagg": func(a aggregateCall) ast.Expr { return a.on("jsonb_agg", asJSONValue) },
	"json_objectagg": func(a aggregateCall) ast.Expr {
		return a.as("jsonb_object_agg", coerced(a.Args[0], asText), coerced(a.Args[1], asJSONValue))
	},
	"lag": shifted, "lead": shifted,
	"min": unchanged, "max": unchanged, "row_number": unchanged, "rank": unchanged, "dense_rank": unchanged, "percent_rank": unchanged,
	"cume_dist": unchanged, "ntile": unchanged, "first_value": unchanged, "last_value": unchanged, "nth_value": unchanged,
}

func count(a aggregateCall) ast.Expr {
	if number, ok := a.Args[0].(*ast.Literal); ok && number.Kind == ast.NumberLiteral && !a.Distinct {
		a.Star = true
		return a.as("count")
	}
	if len(a.Args) == 1 {
		return &a.Call
	}
	// One text stands for the values together, and is NULL if any of them is.
	return a.as("count", concatenation(each(a.Args, func(e ast.Expr) ast.Expr {
		return op(call("quote_literal", coerced(e, asText)), "||", str(","))
	})))
}

// shifted is LAG or LEAD, whose default may be of another type than its value.
func shifted(a aggregateCall) ast.Expr {
	if len(a.Args) < 3 {
		return &a.Call
	}
	part := func(i int) ast.Expr {
		return byType(a.At, func(args []*ast.Operand) ast.Expr { return alike(args)[i] }, a.Args[0], a.Args[2])
	}
	return a.as(a.Name, part(0), a.Args[1], part(1))
}

func groupConcat(a aggregateCall) ast.Expr {
	values, separator := a.Args[:len(a.Args)-1], a.Args[len(a.Args)-1]
	joined := concatenation(each(values, func(e ast.Expr) ast.Expr { return coerced(e, asText) }))
	if !a.Distinct || len(values) > 1 {
		return a.as("string_agg", joined, separator)
	}
	// With DISTINCT, the planner orders only by the argument, so that keeps its type.
	a.Filter = &ast.Not{Arg: isNull(values[0])}
	return call("array_to_string", a.as("array_agg", values[0]), separator)
}

func (c *converter) aggregateCall(a aggregateCall) ast.Expr {
	a.Name = strings.ToLower(a.Name)
	build := aggregates[a.Name]
	if c.refuseIf(build == nil, a.At, strings.ToUpper(a.Name)+"()"); c.err != nil {
		return null()
	}
	return build(a)
}

func (c *converter) aggregate(n *my.AggregateFuncExpr) ast.Expr {
	defer func(was bool) { c.block.inAggregate = was }(c.block.inAggregate)
	c.block.grouped, c.block.inAggregate = true, true
	a := aggregateCall{ast.Call{At: c.at(n), Name: n.F, Args: each(n.Args, c.value), Distinct: n.Distinct}}
	if n.Order != nil {
		a.OrderBy = each(n.Order.Items, func(item *my.ByItem) ast.SortKey {
			if position, ok := item.Expr.(*my.PositionExpr); ok && position.N >= 1 && position.N < len(n.Args) {
				item = &my.ByItem{Expr: n.Args[position.N-1], Desc: item.Desc}
			}
			return c.sortKey(item)
		})
	}
	return c.aggregateCall(a)
}

// sortKey converts a key that cannot be a position in the select list.
func (c *converter) sortKey(item *my.ByItem) ast.SortKey {
	_, isPosition := item.Expr.(*my.PositionExpr)
	c.refuseIf(isPosition, c.start, "a position as the key of a window or an aggregate")
	return ast.SortKey{Expr: c.value(item.Expr), Descending: item.Desc, NullsFirst: !item.Desc}
}

func (c *converter) windowFunction(n *my.WindowFuncExpr) ast.Expr {
	at := c.at(n)
	c.refuseIf(n.IgnoreNull, at, "IGNORE NULLS")
	c.refuseIf(n.FromLast, at, "FROM LAST")
	c.refuseIf(strings.EqualFold(n.Name, "group_concat"), at, "GROUP_CONCAT as a window function")
	over := c.window(&n.Spec)
	if n.Spec.OnlyAlias {
		over.Name, over.Base, over.Whole = "", over.Name, true
	}
	return c.aggregateCall(aggregateCall{ast.Call{At: at, Name: n.Name, Args: each(n.Args, c.value), Distinct: n.Distinct, Over: over}})
}

var frameUnits = map[my.FrameType]ast.FrameUnit{my.Rows: ast.FrameRows, my.Ranges: ast.FrameRange, my.Groups: ast.FrameGroups}

func (c *converter) window(spec *my.WindowSpec) *ast.Window {
	w := &ast.Window{At: c.start, Name: spec.Name.L, Base: spec.Ref.L}
	if spec.PartitionBy != nil {
		w.PartitionBy = each(spec.PartitionBy.Items, func(item *my.ByItem) ast.Expr { return c.sortKey(item).Expr })
	}
	if spec.OrderBy != nil {
		w.OrderBy = each(spec.OrderBy.Items, c.sortKey)
	}
	if frame := spec.Frame; frame != nil {
		w.Frame = &ast.Frame{Unit: frameUnits[frame.Type], Start: c.bound(&frame.Extent.Start), End: c.bound(&frame.Extent.End)}
	}
	return w
}

func (c *converter) bound(n *my.FrameBound) ast.FrameBound {
	switch {
	case n.Type == my.CurrentRow:
		return ast.FrameBound{Kind: ast.CurrentRow}
	case n.UnBounded && n.Type == my.Preceding:
		return ast.FrameBound{Kind: ast.UnboundedPreceding}
	case n.UnBounded:
		return ast.FrameBound{Kind: ast.UnboundedFollowing}
	}
	bound := ast.FrameBound{Kind: ast.Following, Offset: c.value(n.Expr)}
	if n.Type == my.Preceding {
		bound.Kind = ast.Preceding
	}
	if n.Unit != my.TimeUnitInvalid {
		bound.Offset = coerced(bound.Offset, func(o *ast.Operand) ast.Expr { return span(o, n.Unit.String()) })
	}
	return bound
}

// anyValue takes the least value of a group, so that a view's answer is settled.
func (c *converter) anyValue(n *my.FuncCallExpr) ast.Expr {
	if !c.block.grouped || c.block.inAggregate {
		return c.value(n.Args[0])
	}
	return c.aggregate(&my.AggregateFuncExpr{F: "min", Args: slices.Clone(n.Args)})
}
