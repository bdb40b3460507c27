package differential

import (
	"fmt"
	"strings"
)

func (g *generator) inequality() string { return g.oneOf(" < ", " <= ", " > ", " >= ") }

// band draws one or two inequalities between the sides of a join.
func (g *generator) band(pairs [][2]expression) string {
	pair, other := pick(g, pairs), pick(g, pairs)
	width := map[string]string{"int2": "1", "int4": "2::int8", "numeric": "1", "timestamp": "interval '1 day'", "date": "1"}[pair[1].typ.name]
	if width != "" && g.chance(50) {
		return fmt.Sprintf("%s BETWEEN %s - %s AND %[2]s + %[3]s", pair[0].sql, pair[1].sql, width)
	}
	return pair[0].sql + g.inequality() + pair[1].sql + g.oneOf("", " AND "+other[1].sql+g.inequality()+other[0].sql)
}

func (g *generator) bandJoin(left, right *source) *source {
	if left.rows > hotTable {
		return nil
	}
	joined := combine(left, right)
	joined.sql = left.sql + g.oneOf(" JOIN ", " LEFT JOIN ") + right.sql + " ON " + g.band(matchingPairs(left, right))
	return joined
}

// asOfJoin gives each row the nearest rows of another relation. It orders by every
// column, so that only equal rows tie.
func (g *generator) asOfJoin() *source {
	left, right := g.item(), g.read(&pick(g, g.tables).relation)
	pairs := matchingPairs(left, right)
	if len(pairs) == 0 || left.rows*right.rows > hotTable*hotTable {
		return nil
	}
	pair, inequality := pick(g, pairs), g.inequality()
	where, order := pair[1].sql+inequality+pair[0].sql, pair[1].sql
	if strings.Contains(inequality, "<") {
		order += " DESC"
	}
	if g.chance(50) {
		where += g.removable(" AND " + g.equality(left, right, pairs))
	}
	if g.chance(15) {
		where += g.removable(" AND " + g.band([][2]expression{pair}))
	}
	for i, column := range right.columns {
		order += ", " + column.sql
		right.columns[i].open, right.columns[i].unique = column.typ.canonical != nil, false
	}
	clauses := " FROM " + right.sql + " WHERE " + where + " ORDER BY " + order + g.oneOf(" LIMIT 1", " LIMIT 1", " LIMIT 3", " LIMIT 1 OFFSET 1")
	nearest := g.derived(g.selection(right.columns, clauses, 2))
	joined := combine(left, nearest)
	joined.sql = left.sql + g.oneOf(" JOIN", " LEFT JOIN") + " LATERAL " + nearest.sql + " ON true"
	return joined
}
