package differential

import "fmt"

// recursion follows the edges that two columns of a relation make, which have cycles.
func (g *generator) recursion() *query {
	edges := g.item()
	pairs := filter(matchingPairs(edges, edges), func(pair [2]expression) bool {
		return pair[0].typ == pair[1].typ && pair[0].sql != pair[1].sql && !pair[0].open && !pair[1].open && pair[0].typ.canonical == nil
	})
	if len(pairs) == 0 {
		// Any value makes a node, and the steps are then of a number.
		number := typeNamed("int4")
		node := func() expression {
			return expression{sql: "(" + g.expression(edges.columns, number, 1, true).sql + " % 5)", typ: number}
		}
		pairs = append(pairs, [2]expression{node(), node()})
	}
	if edges.rows > hotTable {
		return nil
	}
	pair, name := pick(g, pairs), g.name("r")
	from, to, cast := pair[0].sql, pair[1].sql, "::"+pair[0].typ.name
	working := &source{sql: name, columns: scope{
		{sql: name + ".origin", typ: pair[0].typ}, {sql: name + ".node", typ: pair[0].typ}, {sql: name + ".depth", typ: typeNamed("int4")},
	}}
	both := combine(working, edges).columns
	union, depth, conditions := "UNION", g.oneOf("0", "0", "("+name+".depth + 1) % 3"), "true"
	if edges.rows <= smallTable && g.chance(35) {
		union, depth, conditions = g.oneOf("UNION ALL", "UNION ALL", "UNION"), name+".depth + 1", name+".depth < 2"
		if g.chance(30) {
			// Only the rows of one round are peers here.
			to = fmt.Sprintf("CASE WHEN rank() OVER (ORDER BY %s) <= 4 THEN %s ELSE %s.origin END", to, to, name)
		}
	}
	if g.chance(40) {
		conditions += g.removable(" AND " + g.condition(both))
	}
	step := fmt.Sprintf("SELECT %s%s.origin, (%s)%s, %s FROM %s%s%s ON %s %s %s.node WHERE %s",
		g.oneOf("", "", "", "DISTINCT "), name, to, cast, depth, name, g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN "), edges.sql, from, g.oneOf("=", "=", "=", "=", ">"), name, conditions)
	base := fmt.Sprintf("SELECT (%s)%s, (%s)%s, 0%s", from, cast, pair[1].sql, cast, g.fromWhere(edges))
	rows := 4 * edges.rows
	if union == "UNION ALL" {
		rows = 40 * edges.rows
	}
	all := g.aliased(fmt.Sprintf("(WITH RECURSIVE %s (origin, node, depth) AS (%s %s %s) SELECT * FROM %[1]s)", name, base, union, step),
		scope{{sql: "origin", typ: pair[0].typ}, {sql: "node", typ: pair[0].typ}, {sql: "depth", typ: typeNamed("int4")}}, rows)
	return pick(g, []func(*source) *query{g.everything, g.everything, g.grouping})(all)
}
