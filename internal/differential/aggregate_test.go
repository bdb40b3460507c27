package differential

import (
	"fmt"
	"slices"
	"strings"
)

// aggregate is a production for aggregate calls.
type aggregate struct {
	function string
	// takes lists the argument's types, or is empty for all. An empty result is the argument's type.
	takes, result string
	// chooses says that the result is one of the arguments.
	chooses bool
	// divides says that the result's digits depend on how the arguments are spelled.
	divides bool
	// guard wraps the argument of a float sum, to keep out overflow and
	// cancellation, which depend on the order of the rows.
	guard     string
	tolerance float64
}

const (
	orderedTypes = "int2 int4 int8 float4 float8 numeric text date timestamp timestamptz interval time mood bpchar int4[]"
	float4Guard  = "CASE WHEN abs(%[1]s) < 1e30 OR abs(%[1]s) >= 'Infinity' THEN abs(%[1]s) END"
	float8Guard  = "CASE WHEN %[1]s BETWEEN -10 AND 1e30 OR abs(%[1]s) >= 'Infinity' THEN %[1]s END"
	smallGuard   = "CASE WHEN %[1]s BETWEEN -10 AND 10 THEN %[1]s END"
)

var aggregates = []aggregate{
	{function: "count", result: "int8"},
	{function: "min", takes: orderedTypes, chooses: true},
	{function: "max", takes: orderedTypes, chooses: true},
	{function: "max", takes: "varchar", result: "text", chooses: true},
	{function: "sum", takes: "int2 int4", result: "int8"},
	{function: "sum", takes: "int8 numeric", result: "numeric"},
	{function: "sum", takes: "interval"},
	{function: "sum", takes: "float4", guard: float4Guard, tolerance: 1e-3},
	{function: "sum", takes: "float8", guard: float8Guard, tolerance: 1e-9},
	{function: "avg", takes: "int2 int4 int8 numeric", result: "numeric", divides: true},
	{function: "avg", takes: "interval", divides: true},
	{function: "avg", takes: "float4 float8", result: "float8", guard: float8Guard, tolerance: 1e-9},
	{function: "bool_and", takes: "bool"},
	{function: "bool_or", takes: "bool"},
	{function: "bit_and", takes: "int2 int4 int8"},
	{function: "bit_or", takes: "int2 int4 int8"},
	{function: "bit_xor", takes: "int2 int4 int8"},
	{function: "var_samp", takes: "int2 int4 int8 numeric", result: "numeric", divides: true},
	{function: "stddev_pop", takes: "int2 int4 int8 numeric", result: "numeric", divides: true},
	{function: "var_pop", takes: "float4 float8", result: "float8", guard: smallGuard, tolerance: 1e-9},
	{function: "covar_samp", takes: "int2 int4 float8", result: "float8", guard: smallGuard + ", abs(" + smallGuard + ")", tolerance: 1e-9},
}

// aggregateCall draws a call over the given FROM and WHERE.
func (g *generator) aggregateCall(s scope, rows string) expression {
	// A call that read only outer columns would belong to the outer query.
	defer func(outer scope) { g.outer = outer }(g.outer)
	g.outer = nil
	call := produce(g, []production[expression]{
		{1, func() *expression { return &expression{sql: "count(*)", typ: typeNamed("int8")} }},
		{6, func() *expression { return g.applyAggregate(g.anyExpression(s), rows, g.chance(20)) }},
		{1, func() *expression { return g.orderedSet(g.anyExpression(s).chosenAmong(rows)) }},
		{1, func() *expression { return g.listing(s) }},
	})
	if g.chance(20) {
		call.sql += g.removable(" FILTER (WHERE " + g.condition(s) + ")")
	}
	if call.typ == nil {
		call.sql, call.typ = "("+call.sql+")::text", typeNamed("text")
	}
	return *call
}

// listing draws an aggregate that lists values, which are ordered by all that shows
// of them. Its result has no type, for the caller to make text of.
func (g *generator) listing(s scope) *expression {
	value, key := g.anyExpression(s), pick(g, s)
	if value.open {
		return nil
	}
	text := "(" + value.sql + ")::text"
	call := g.oneOf("array_agg(%[1]s %[2]s)", "string_agg(%[1]s, ',' %[2]s)", "json_agg(%[1]s %[2]s)", "jsonb_object_agg(coalesce(left(%[1]s, 1), ''), %[1]s %[2]s)")
	if g.chance(25) {
		return &expression{sql: "array_agg(DISTINCT " + text + g.oneOf("", " ORDER BY "+text+" DESC") + ")"}
	}
	return &expression{sql: fmt.Sprintf(call, text, "ORDER BY "+g.oneOf("", key.sql+g.direction()+", ")+text)}
}

func (g *generator) orderedSet(value expression) *expression {
	within, fraction := " WITHIN GROUP (ORDER BY "+value.sql+g.direction()+")", g.oneOf("0", "0.5", "0.5", "0.25", "0.9", "1")
	switch value.unique = false; g.IntN(5) {
	case 0:
		value.sql = "mode()" + within
	case 1:
		value.sql = "percentile_disc(" + fraction + ")" + within
	case 2:
		return &expression{sql: g.oneOf("rank(", "dense_rank(") + g.literal(value.typ) + ")" + within, typ: typeNamed("int8")}
	case 3:
		return &expression{sql: g.oneOf("percent_rank(", "cume_dist(") + g.literal(value.typ) + ")" + within, typ: typeNamed("float8")}
	default:
		if !strings.HasPrefix(value.typ.name, "int") || len(value.typ.name) > len("int4") {
			return nil
		}
		if g.chance(30) {
			return &expression{sql: "percentile_cont(ARRAY[0.1, NULL, " + fraction + "])" + within}
		}
		return &expression{sql: "percentile_cont(" + fraction + ")" + within, typ: typeNamed("float8")}
	}
	return &value
}

func (g *generator) applyAggregate(argument expression, rows string, isDistinct bool) *expression {
	a := pick(g, filter(aggregates, func(a aggregate) bool {
		return a.takes == "" || slices.Contains(strings.Fields(a.takes), argument.typ.name)
	}))
	call, distinct := &expression{typ: argument.typ, tolerance: a.tolerance}, ""
	if a.result != "" {
		call.typ = typeNamed(a.result)
	}
	if isDistinct {
		distinct = "DISTINCT "
	}
	if distinct != "" || a.chooses {
		argument = argument.chosenAmong(rows)
	}
	call.open = argument.open && call.typ.canonical != nil
	switch {
	case a.chooses:
		call.candidates = argument.candidates
	case a.guard != "":
		argument.sql = fmt.Sprintf(a.guard, argument.sql)
	case a.divides && call.open && call.typ.name == "interval":
		return nil
	case a.divides && call.open:
		call.tolerance = 1e-12
	}
	if call.tolerance > 0 && g.depth > 0 {
		return nil
	}
	call.sql = a.function + "(" + distinct + argument.sql + ")"
	return call
}
