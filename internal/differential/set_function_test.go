package differential

// setCall draws a call of a set-returning function that gives few rows.
func (g *generator) setCall(s scope) expression {
	of := func(name string) string { return g.expression(s, typeNamed(name), 0, true).sql }
	return pick(g, []expression{
		{sql: "generate_series(1, " + of("int4") + " % 4)", typ: typeNamed("int4")},
		{sql: "unnest(" + of("int4[]") + ")", typ: typeNamed("int4")},
		{sql: "regexp_split_to_table(left(" + of("text") + ", 3), '')", typ: typeNamed("text")},
		{sql: "jsonb_array_elements(jsonb_build_array(" + of("jsonb") + ", 1))", typ: typeNamed("jsonb")},
	})
}

func (g *generator) setJoin() *source {
	left := g.item()
	if left.rows > g.rowBudget/3 {
		return nil
	}
	call := g.setCall(left.columns)
	right := g.aliased(call.sql+" WITH ORDINALITY", scope{{sql: "value", typ: call.typ}, {sql: "place", typ: typeNamed("int8")}}, 3)
	joined := combine(left, right)
	joined.sql = left.sql + g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ") + right.sql + " (value, place) ON " + g.oneOf("true", g.condition(joined.columns))
	return joined
}
