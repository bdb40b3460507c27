package differential

import (
	"fmt"
	"slices"
	"strings"
)

// relation is something with a name that FROM can read.
type relation struct {
	name     string
	columns  scope
	rows     int
	failures failures
	// view is nil for a table or a CTE.
	view *view
}

// source is a FROM clause, or a part of one.
type source struct {
	sql     string
	columns scope
	// rows estimates its size.
	rows int
}

func (g *generator) from() *source {
	return produce(g, []production[source]{
		{10, g.item},
		{8, func() *source { return g.join(g.item(), g.item()) }},
		{2, g.selfJoin},
		{2, func() *source { return g.join(g.join(g.item(), g.item()), g.item()) }},
		{1, g.joinOfJoin},
		{1, g.joinUsing},
		{1, g.lateralJoin},
		{1, g.asOfJoin},
		{1, g.setJoin},
	})
}

func (g *generator) item() *source {
	return produce(g, []production[source]{
		{14, func() *source { return g.read(&pick(g, g.tables).relation) }},
		{8, func() *source { return g.read(pick(g, g.relations)) }},
		{8, func() *source {
			if g.depth >= maxDepth {
				return nil
			}
			return g.derived(g.subquery())
		}},
		{1, g.valuesList},
		{1, g.timeWindow},
	})
}

// read returns nil for a view that can fail, where the query must not.
func (g *generator) read(r *relation) *source {
	if r.failures.possible() {
		if g.risk != anywhere {
			return nil
		}
		g.failures.add(r.failures.codes...)
	}
	return g.aliased(r.name, r.columns, r.rows)
}

func (g *generator) derived(q *query) *source { return g.aliased("("+q.sql+")", q.columns, q.rows) }

func (g *generator) aliased(sql string, columns scope, rows int) *source {
	alias := g.name("a")
	s := &source{sql: sql + " " + alias, rows: rows}
	for _, column := range columns {
		if column.tolerance == 0 {
			column.sql = alias + "." + column.sql
			s.columns = append(s.columns, column)
		}
	}
	if len(s.columns) == 0 {
		return nil
	}
	return s
}

func (g *generator) valuesList() *source {
	number, other := typeNamed("int4"), pick(g, sqlTypes)
	rows := make([]string, g.between(2, 4))
	for i := range rows {
		rows[i] = "(" + g.literal(number) + ", " + g.literal(other) + ")"
	}
	return g.aliased("(VALUES "+strings.Join(rows, ", ")+")", scope{{sql: "column1", typ: number}, {sql: "column2", typ: other}}, len(rows))
}

func (g *generator) selfJoin() *source {
	r := pick(g, g.relations)
	left := g.read(r)
	if left == nil {
		return nil
	}
	return g.join(left, g.read(r))
}

func (g *generator) joinOfJoin() *source {
	left, right := g.item(), g.join(g.item(), g.item())
	right.sql = "(" + right.sql + ")"
	return g.join(left, right)
}

func (g *generator) joinKind() string {
	return g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ")
}

// join keeps within the row budget, by a unique key or else by cutting the right side short.
func (g *generator) join(left, right *source) *source {
	large := left.rows*right.rows > g.rowBudget
	if large && !slices.ContainsFunc(matchingPairs(left, right), eitherUnique) {
		right, large = g.derived(g.firstRows(g.everything(right), max(2, g.rowBudget/left.rows))), false
	}
	pairs := matchingPairs(left, right)
	if large {
		pairs = filter(pairs, eitherUnique)
	}
	joined, kind := combine(left, right), g.joinKind()
	var on string
	switch shape := g.IntN(20); {
	case large || shape > 4 || kind == " FULL JOIN ":
		// PostgreSQL has no full join without an equality.
		on = g.equality(left, right, pairs)
		if joined.rows = joined.rows/3 + 1; large {
			joined.rows = left.rows + right.rows
		}
	case shape == 0:
		joined.sql = left.sql + " CROSS JOIN " + right.sql
		return joined
	case shape == 1 && len(pairs) > 0:
		pair := pick(g, pairs)
		on = pair[0].sql + g.oneOf(" IS NOT DISTINCT FROM ", " < ") + pair[1].sql
	case shape == 2 && len(pairs) > 0:
		on = g.band(pairs)
	default:
		on = g.condition(joined.columns)
	}
	if len(pairs) > 0 && g.chance(8) {
		on += g.removable(" AND " + g.band(pairs))
	}
	if g.chance(12) {
		on += g.removable(" AND " + g.equality(left, right, pairs))
	}
	if g.chance(35) {
		on += g.removable(" AND " + g.condition(pick(g, []scope{joined.columns, joined.columns, left.columns, right.columns})))
	}
	joined.sql = left.sql + kind + right.sql + " ON " + on
	return joined
}

func combine(left, right *source) *source {
	joined := &source{columns: slices.Concat(left.columns, right.columns), rows: left.rows * right.rows}
	for i := range joined.columns {
		joined.columns[i].unique = false
	}
	return joined
}

func matchingPairs(left, right *source) (pairs [][2]expression) {
	for _, l := range left.columns {
		for _, r := range right.columns {
			if l.typ == r.typ || slices.Contains(l.typ.joins, r.typ.name) {
				pairs = append(pairs, [2]expression{l, r})
			}
		}
	}
	return pairs
}

func eitherUnique(pair [2]expression) bool { return pair[0].unique || pair[1].unique }

func (g *generator) equality(left, right *source, pairs [][2]expression) string {
	if len(pairs) == 0 || g.chance(10) && !eitherUnique(pairs[0]) {
		column := pick(g, left.columns)
		return column.sql + " = " + g.expression(right.columns, column.typ, 2, false).sql
	}
	pair, first := pick(g, pairs), g.IntN(2)
	return pair[first].sql + " = " + pair[1-first].sql
}

func (g *generator) joinUsing() *source {
	left, right := g.item(), g.item()
	bare := func(e expression) string { return e.sql[strings.Index(e.sql, ".")+1:] }
	pairs := filter(matchingPairs(left, right), func(pair [2]expression) bool {
		return pair[0].typ == pair[1].typ && bare(pair[0]) == bare(pair[1])
	})
	if len(pairs) == 0 || left.rows*right.rows > g.rowBudget {
		return nil
	}
	pair, joined := pick(g, pairs), combine(left, right)
	joined.sql = fmt.Sprintf("%s%s%s USING (%s)", left.sql, g.joinKind(), right.sql, bare(pair[0]))
	joined.columns = append(joined.columns, expression{sql: bare(pair[0]), typ: pair[0].typ, open: pair[0].open || pair[1].open})
	return joined
}
