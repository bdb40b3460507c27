package differential

import (
	"fmt"
	"slices"
	"strings"
)

// rangeOffsets has the offsets of a RANGE frame for each type that it can measure.
var rangeOffsets = map[string][]string{
	"int2": {"0", "1", "2"}, "int4": {"0", "1", "3", "2147483647"}, "int8": {"1", "4", "9223372036854775807"},
	"float4": {"0.5", "1"}, "float8": {"0", "1.1"}, "numeric": {"0", "1", "1.5"}, "time": {"'1 hour'", "'13 hours'"},
	"date": {"'1 day'", "'1 mon'"}, "timestamp": {"'1 day'", "'1 mon'", "'0.25 s'"}, "timestamptz": {"'2 hours'", "'2 days'"},
	"interval": {"'1 day'", "'0'"},
}

// windowed gives a query's columns and some window functions over them. Those that
// tell peers apart share one order, of every column, so that only equal rows tie.
func (g *generator) windowed() *query {
	return g.windowsOver(g.nested(func() *query { return g.projection(g.from()) }))
}

func (g *generator) windowsOver(q *query) *query {
	s := g.derived(&query{sql: q.sql, columns: q.tied(), rows: q.rows})
	if s == nil {
		return nil
	}
	total := g.partitionBy(s.columns) + g.orderBy(s.columns, len(s.columns))
	outputs := slices.Clone(s.columns)
	for range g.between(1, 3) {
		outputs = append(outputs, *produce(g, []production[expression]{
			{3, func() *expression { return g.ranking(g.partitionBy(s.columns) + g.orderBy(s.columns, g.IntN(3))) }},
			{5, func() *expression { return g.positional(s, total) }},
			{4, func() *expression { return g.overFrame(s, total+g.frame("ROWS", []string{"0", "1", "2", "7", "40"})) }},
			{5, func() *expression { return g.overFrame(s, g.peerWindow(s.columns)) }},
		}))
	}
	return g.selection(outputs, " FROM "+s.sql, s.rows)
}

func (g *generator) partitionBy(s scope) string {
	if g.chance(50) {
		return ""
	}
	return "PARTITION BY " + pick(g, s).sql + " "
}

func (g *generator) direction() string {
	return g.oneOf("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

// orderBy orders by up to so many columns.
func (g *generator) orderBy(s scope, count int) string {
	var order []string
	for _, i := range g.Perm(len(s))[:min(count, len(s))] {
		order = append(order, s[i].sql+g.direction())
	}
	if count == 0 {
		return ""
	}
	return "ORDER BY " + strings.Join(order, ", ")
}

// peerWindow draws a window whose frames treat peers alike.
func (g *generator) peerWindow(s scope) string {
	partition, key := g.partitionBy(s), pick(g, s)
	switch offsets, shape := rangeOffsets[key.typ.name], g.IntN(10); {
	case shape < 2:
		return partition + g.orderBy(s, g.IntN(3))
	case shape < 5:
		return partition + g.orderBy(s, g.between(1, 2)) + g.frame("GROUPS", []string{"0", "1", "2", "9"})
	case shape < 9 && offsets != nil && (!key.open || key.typ.name != "interval"):
		return partition + "ORDER BY " + key.sql + g.direction() + g.frame("RANGE", offsets)
	}
	return partition + g.orderBy(s, g.IntN(3)) + g.frame("RANGE", nil)
}

func (g *generator) frame(unit string, offsets []string) string {
	bounds := []string{"UNBOUNDED PRECEDING", "CURRENT ROW", "UNBOUNDED FOLLOWING"}
	if offsets != nil {
		bounds = []string{"UNBOUNDED PRECEDING", "? PRECEDING", "CURRENT ROW", "? FOLLOWING", "UNBOUNDED FOLLOWING"}
	}
	start := g.IntN(len(bounds) - 1)
	frame := " " + unit + " BETWEEN " + bounds[start] + " AND " + bounds[g.between(max(start, 1), len(bounds)-1)]
	for strings.Contains(frame, "?") {
		frame = strings.Replace(frame, "?", pick(g, offsets), 1)
	}
	return frame + g.oneOf("", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES")
}

func (g *generator) ranking(window string) *expression {
	call := pick(g, []expression{
		{sql: "rank()", typ: typeNamed("int8")}, {sql: "dense_rank()", typ: typeNamed("int8")},
		{sql: "percent_rank()", typ: typeNamed("float8")}, {sql: "cume_dist()", typ: typeNamed("float8")},
	})
	call.sql += " OVER (" + window + ")"
	return &call
}

// positional draws a function of the places of rows, which needs a total order.
func (g *generator) positional(s *source, window string) *expression {
	value := pick(g, s.columns)
	call, distance := value, g.oneOf("1", "2", "3", "25")
	if ints := s.columns.ofType(typeNamed("int4"), true); len(ints) > 0 && g.chance(15) {
		distance = "(" + pick(g, ints).sql + " % 3 + 3)"
	}
	switch call.unique = false; g.IntN(8) {
	case 0:
		call = expression{sql: "row_number()", typ: typeNamed("int8")}
	case 1:
		call = expression{sql: "ntile(" + g.oneOf("1", "2", "3", "7", "100") + ")", typ: typeNamed("int4")}
	case 2:
		call.sql = g.oneOf("lag", "lead") + "(" + value.sql + ")"
	case 3:
		call.sql, call.candidates = fmt.Sprintf("%s(%s, %s%s, %s)", g.oneOf("lag", "lead"), value.sql, g.oneOf("", "", "-"), distance, g.literal(value.typ)), ""
	case 4:
		if value.typ.canonical != nil || s.rows > hotTable {
			return nil
		}
		call = expression{sql: fmt.Sprintf("(array_agg(%s::text) FILTER (WHERE %s) OVER (%s%s))::text",
			value.sql, g.plainCondition(s.columns), window, g.frame("ROWS", []string{"1", "2"})), typ: typeNamed("text")}
		return &call
	default:
		call.sql = g.oneOf("first_value("+value.sql+")", "last_value("+value.sql+")", "nth_value("+value.sql+", "+distance+")")
		window += g.frame(g.oneOf("ROWS", "ROWS", "GROUPS"), []string{"0", "1", "3"})
		if strings.Contains(window, "FOLLOWING AND") || strings.Contains(window, "PRECEDING EXCLUDE") {
			// PostgreSQL can fail with an internal error when it excludes ties from a frame without its row.
			window = strings.Replace(window, "EXCLUDE TIES", "EXCLUDE GROUP", 1)
		}
	}
	call.sql += " OVER (" + window + ")"
	return &call
}

// plainCondition draws a condition that reads no open value and has no subquery.
func (g *generator) plainCondition(s scope) string {
	return g.expression(s, typeNamed("bool"), 1, false).sql
}

func (g *generator) overFrame(s *source, window string) *expression {
	call := &expression{sql: "count(*)", typ: typeNamed("int8")}
	if g.chance(85) {
		call = g.applyAggregate(pick(g, s.columns), " FROM "+s.sql, false)
	}
	if call == nil {
		return nil
	}
	if g.chance(15) {
		call.sql += " FILTER (WHERE " + g.plainCondition(s.columns) + ")"
	}
	call.sql += " OVER (" + window + ")"
	return call
}

// firstOfEach keeps the first rows of each partition by their number or rank.
func (g *generator) firstOfEach() *query {
	q := g.subquery()
	s := g.derived(&query{sql: q.sql, columns: q.tied(), rows: q.rows})
	if s == nil {
		return nil
	}
	number := "row_number() OVER (" + g.partitionBy(s.columns) + g.orderBy(s.columns, len(s.columns)) + ")"
	if g.chance(40) {
		number = "rank() OVER (" + g.partitionBy(s.columns) + g.orderBy(s.columns, 1) + ")"
	}
	numbered := g.derived(g.selection(append(scope{{sql: number, typ: typeNamed("int8")}}, s.columns...), " FROM "+s.sql, s.rows))
	test := numbered.columns[0].sql + g.oneOf(" <= ", " <= ", " < ", " = ") + g.oneOf("1", "2", "3", "10")
	return g.selection(numbered.columns[g.IntN(2):], " FROM "+numbered.sql+" WHERE "+test, s.rows)
}

// withTies limits a query by some of its columns, or by a count that changes.
func (g *generator) withTies() *query {
	q := g.subquery()
	s := g.derived(&query{sql: q.sql, columns: q.tied(), rows: q.rows})
	if s == nil {
		return nil
	}
	count := g.oneOf("1", "2", "5", "(SELECT count(*) % 7 FROM "+pick(g, g.tables).name+")")
	clauses := g.orderBy(s.columns, g.between(1, 2)) + " FETCH FIRST " + count + " ROWS WITH TIES"
	if g.chance(30) {
		clauses = g.orderBy(s.columns, len(s.columns)) + " OFFSET " + g.oneOf("1", count) + " FETCH FIRST " + count + " ROWS " + g.oneOf("ONLY", "WITH TIES")
	}
	return g.everything(g.derived(g.selection(s.columns, " FROM "+s.sql+" "+clauses, s.rows)))
}
