package differential

import (
	"regexp"
	"slices"
)

const severalRows = "21000"

// qualifiedColumn matches what a subquery can name with no risk of meaning its own column.
var qualifiedColumn = regexp.MustCompile(`^\w+\.\w+$`)

// wantsSubquery keeps subqueries off large tables, on which PostgreSQL would
// run one for each row.
func (g *generator) wantsSubquery(percent int) bool {
	return g.depth < maxDepth && g.tables[0].rows <= smallTable && g.chance(percent)
}

// correlated draws a query that may read the columns of s, at any depth.
func (g *generator) correlated(s scope, draw func() *query) *query {
	outer, mayFail, parts := g.outer, g.mayFail, g.parts
	if g.mayFail = g.risk == anywhere; g.chance(85) {
		g.outer = slices.Concat(outer, filter(s, func(e expression) bool { return qualifiedColumn.MatchString(e.sql) }))
	}
	q := g.nested(draw)
	// It cannot run alone, whether for the shrinker or to list its spellings.
	g.outer, g.mayFail, g.parts = outer, mayFail, parts
	for i := range q.columns {
		q.columns[i].candidates, q.columns[i].unique = "", false
	}
	return q
}

// correlation draws a condition between the enclosing queries and s.
func (g *generator) correlation(s *source) string {
	outer := &source{columns: g.outer}
	pairs := matchingPairs(outer, s)
	switch shape := g.IntN(10); {
	case shape < 6:
		return g.equality(outer, s, pairs)
	case shape < 8 && len(pairs) > 0:
		pair := pick(g, pairs)
		return pair[0].sql + g.oneOf(" IS NOT DISTINCT FROM ", " < ", " <> ") + pair[1].sql
	}
	return g.condition(slices.Concat(g.outer, s.columns))
}

// oneColumn draws a query with a single column.
func (g *generator) oneColumn() *query {
	s := g.from()
	if g.chance(25) {
		s = g.derived(g.subquery())
	}
	return g.selection(scope{g.anyExpression(slices.Concat(s.columns, s.columns, g.outer))}, g.fromWhere(s), s.rows)
}

func (g *generator) scalarSubquery(s scope) expression {
	if g.chance(10) {
		q := g.correlated(s, g.oneColumn)
		if column := q.columns[0]; !column.open {
			return expression{sql: "ARRAY(SELECT c0::text FROM (" + q.sql + ") listed ORDER BY 1)::text", typ: typeNamed("text")}
		}
	}
	mayFail := g.mayFail
	q := g.correlated(s, func() *query {
		switch shape := g.IntN(10); {
		case shape < 6:
			from := g.from()
			rows := g.fromWhere(from)
			return g.selection(scope{g.aggregateCall(from.columns, rows)}, rows, 1)
		case shape < 8 && mayFail:
			g.failures.add(severalRows)
			return g.oneColumn()
		}
		q := g.oneColumn()
		return &query{sql: q.sql + " ORDER BY 1" + g.oneOf("", " DESC") + " LIMIT 1" + g.oneOf("", " OFFSET 1"), columns: q.tied()}
	})
	value := q.columns[0]
	value.sql = "(" + q.sql + ")"
	return value
}

func (g *generator) subqueryCondition(s scope) string {
	var test string
	switch shape := g.IntN(12); {
	case shape >= 10:
		q := g.correlated(s, func() *query {
			from := g.from()
			return g.selection(scope{pick(g, from.columns), pick(g, from.columns)}, g.fromWhere(from), from.rows)
		})
		operator := g.oneOf(" IN ", " NOT IN ", g.oneOf(" =", " <>", " <", " >=")+g.oneOf(" ANY ", " ALL "))
		test = "(" + g.expression(s, q.columns[0].typ, 0, false).sql + ", " + g.expression(s, q.columns[1].typ, 0, false).sql + ")" + operator + "(" + q.sql + ")"
	case shape < 4:
		test = g.oneOf("", "NOT ") + "EXISTS (" + g.correlated(s, pick(g, []func() *query{g.oneColumn, g.query})).sql + ")"
	case shape < 8:
		q := g.correlated(s, g.oneColumn)
		operator := g.oneOf(" IN ", " IN ", " NOT IN ", g.oneOf(" =", " <>", " <", " <=", " >", " >=")+g.oneOf(" ANY ", " ALL "))
		test = g.expression(s, q.columns[0].typ, 0, false).sql + operator + "(" + q.sql + ")"
	default:
		value := g.scalarSubquery(s)
		test = g.expression(s, value.typ, 0, false).sql + g.oneOf(" = ", " < ", " >= ") + value.sql
	}
	if g.chance(30) {
		test = g.condition(s) + g.oneOf(" AND ", " OR ") + test
	}
	return "(" + test + ")"
}

// matchCondition draws the plain EXISTS that a semi or an anti join serves.
func (g *generator) matchCondition(s scope) string {
	q := g.correlated(s, func() *query {
		from := g.read(&pick(g, g.tables).relation)
		return g.selection(from.columns[:1], g.fromWhere(from), from.rows)
	})
	return g.oneOf("", "", "NOT ") + "EXISTS (" + q.sql + ")"
}

func (g *generator) lateralJoin() *source {
	if !g.wantsSubquery(100) {
		return nil
	}
	left := g.item()
	right := g.derived(g.correlated(left.columns, g.query))
	if right == nil || left.rows*right.rows > g.rowBudget {
		return nil
	}
	joined, on := combine(left, right), "true"
	if g.chance(30) {
		on = g.condition(joined.columns)
	}
	joined.sql = left.sql + g.oneOf(" JOIN", " LEFT JOIN") + " LATERAL " + right.sql + " ON " + on
	return joined
}
