package differential

import (
	"fmt"
	"slices"
	"strings"
)

const maxDepth = 2

// query is a SELECT whose columns are named c0, c1 and so on.
type query struct {
	sql     string
	columns scope
	// rows estimates its size.
	rows int
	// ordered says that it ends in an ORDER BY of every column.
	ordered bool

	// The rest is set for a whole statement only.
	failures failures
	// parts are its subqueries and optional its removable text, for the shrinker.
	parts    []*query
	optional []string
}

func (g *generator) queries() []production[query] {
	nested := 3
	if g.depth >= maxDepth {
		nested = 0
	}
	return []production[query]{
		{8, func() *query { return g.projection(g.from()) }},
		{8, func() *query { return g.grouping(g.from()) }},
		{2, g.distinct},
		{nested + nested/2, g.setOperation},
		{1, g.distinctOn},
		{nested, func() *query { return g.firstRows(g.subquery(), pick(g, []int{1, 2, 3, 5, 12, 150})) }},
		{nested / 2, g.with},
		{2 * nested, g.windowed},
		{nested / 2, g.firstOfEach},
		{nested / 2, g.withTies},
		{nested, g.recursion},
		{2, g.windowTotals},
	}
}

// statement draws a whole query by the given production.
func (g *generator) statement(r risk, draw func() *query) *query {
	g.beginStatement(r)
	q := *draw()
	q.failures, q.parts, q.optional = g.failures, g.parts, g.optional
	q.failures.byPlan = r == anywhere
	return &q
}

func (g *generator) query() *query { return produce(g, g.queries()) }

func (g *generator) subquery() *query { return g.nested(g.query) }

func (g *generator) nested(draw func() *query) *query {
	g.depth++
	q := draw()
	g.depth--
	g.parts = append(g.parts, q)
	return q
}

// selectList draws expressions that may fail, if this is where the query allows it.
func (g *generator) selectList(count int, draw func() expression) (list scope) {
	before := g.mayFail
	g.mayFail = before || g.risk == outermost && g.depth == 0
	for range count {
		list = append(list, draw())
	}
	g.mayFail = before
	return list
}

// selection names the outputs, and puts the other clauses after them.
func (g *generator) selection(outputs scope, clauses string, rows int) *query {
	q := &query{sql: "SELECT ", rows: rows}
	for i, output := range outputs {
		name := fmt.Sprint("c", i)
		if item := output.sql + " AS " + name; i == 0 {
			q.sql += item
			g.removable(item + ", ")
		} else {
			q.sql += g.removable(", " + item)
		}
		output.sql = name
		q.columns = append(q.columns, output)
	}
	q.sql += clauses
	return q
}

func (g *generator) everything(s *source) *query {
	return g.selection(s.columns, " FROM "+s.sql, s.rows)
}

// fromWhere returns a FROM clause, sometimes with a WHERE.
func (g *generator) fromWhere(s *source) string {
	if len(g.outer) > 0 && g.chance(75) {
		return " FROM " + s.sql + " WHERE " + g.correlation(s)
	}
	if g.wantsSubquery(8) {
		return " FROM " + s.sql + g.removable(" WHERE "+g.matchCondition(s.columns))
	}
	if g.chance(60) {
		return " FROM " + s.sql
	}
	return " FROM " + s.sql + g.removable(" WHERE "+g.condition(s.columns))
}

func (g *generator) projection(s *source) *query {
	outputs, rows := g.selectList(g.between(1, 5), func() expression { return g.anyExpression(s.columns) }), s.rows
	// PostgreSQL may compute the other items before or after it finds a set empty.
	for g.risk == nowhere && rows <= g.rowBudget/3 && g.chance(4) {
		outputs, rows = append(outputs, g.setCall(s.columns)), 3*rows
		for i := range outputs {
			outputs[i].unique = false
		}
	}
	return g.selection(outputs, g.fromWhere(s), rows)
}

// lookup reads a relation by the equalities that a key or an index can serve.
func (g *generator) lookup() *query {
	s := g.read(pick(g, g.relations))
	if s == nil {
		return g.lookup()
	}
	var conditions []string
	for _, column := range []expression{s.columns[0], pick(g, s.columns)}[g.IntN(2):] {
		test := " = " + g.literal(column.typ)
		if g.chance(40) {
			test = " IN (" + g.literal(column.typ) + ", " + g.literal(column.typ) + ", NULL)"
		}
		conditions = append(conditions, column.sql+test)
	}
	return g.selection(s.columns, " FROM "+s.sql+" WHERE "+strings.Join(conditions, " AND "), s.rows)
}

func (g *generator) grouping(s *source) *query {
	rows := g.fromWhere(s)
	var keys scope
	var keyTexts []string
	for range pick(g, []int{0, 1, 1, 1, 2}) {
		key := g.anyExpression(s.columns).chosenAmong(rows)
		keys, keyTexts = append(keys, key), append(keyTexts, key.sql)
	}
	clauses, size := rows, 1
	if len(keys) > 0 {
		clauses, size = rows+" GROUP BY "+strings.Join(keyTexts, ", "), s.rows
		keys[0].unique = len(keys) == 1
	}
	call := func() expression { return g.aggregateCall(s.columns, rows) }
	outputs := slices.Concat(keys, g.selectList(g.between(1, 4), call))
	if len(keys) > 0 && !slices.ContainsFunc(keyTexts, func(key string) bool { return !qualifiedColumn.MatchString(key) }) && g.chance(25) {
		list := strings.Join(keyTexts, ", ")
		sets := g.oneOf("ROLLUP ("+list+")", "CUBE ("+list+")", "GROUPING SETS (("+list+"), (), "+pick(g, keyTexts)+")", "DISTINCT "+keyTexts[0]+", CUBE ("+list+")")
		clauses, size, outputs[0].unique = rows+" GROUP BY "+sets, 3*size, false
		outputs = append(outputs, expression{sql: "GROUPING(" + list + ")", typ: typeNamed("int4")})
	}
	grouped := filter(outputs, func(e expression) bool { return e.tolerance == 0 })
	// HAVING decides which rows a fallible aggregate sees, if the plan applies it early.
	if len(grouped) > 0 && g.risk != outermost && g.chance(30) {
		clauses += g.removable(" HAVING " + g.condition(append(grouped, expression{sql: "count(*)", typ: typeNamed("int8")})))
	}
	if len(grouped) > 0 && g.chance(25) {
		outputs = append(outputs, g.selectList(1, func() expression { return g.anyExpression(grouped) })...)
	}
	return g.selection(outputs, clauses, size)
}

// tied returns q's columns once rows that are equal can stand for each other.
func (q *query) tied() scope {
	columns := slices.Clone(q.columns)
	for i, column := range columns {
		columns[i] = column.chosenAmong(" FROM (" + q.sql + ") tied")
	}
	return columns
}

func (g *generator) distinct() *query {
	q := g.projection(g.from())
	return &query{sql: "SELECT DISTINCT" + strings.TrimPrefix(q.sql, "SELECT"), columns: q.tied(), rows: q.rows}
}

// distinctOn orders by every column, so that only equal rows tie.
func (g *generator) distinctOn() *query {
	q := g.projection(g.from())
	var order []string
	for _, i := range g.Perm(len(q.columns)) {
		order = append(order, q.columns[i].sql)
	}
	on := strings.Join(order[:g.between(1, min(2, len(order)))], ", ")
	sql := "SELECT DISTINCT ON (" + on + ")" + strings.TrimPrefix(q.sql, "SELECT") + " ORDER BY " + strings.Join(order, g.oneOf(", ", " DESC, "))
	return &query{sql: sql, columns: q.tied(), rows: q.rows, ordered: true}
}

func (g *generator) setOperation() *query {
	left := g.subquery()
	right := g.nested(func() *query {
		s := g.from()
		var outputs scope
		for _, column := range left.columns {
			t := column.typ
			if (t.name == "int8" || t.name == "numeric") && g.chance(30) {
				t = typeNamed("int4")
			}
			outputs = append(outputs, g.expression(s.columns, t, g.IntN(2), false))
		}
		return g.selection(outputs, g.fromWhere(s), s.rows)
	})
	operator := g.oneOf(" UNION ", " UNION ALL ", g.oneOf(" INTERSECT ", " EXCEPT "), g.oneOf(" INTERSECT ALL ", " EXCEPT ALL "))
	if strings.Contains(operator, "INTERSECT") || strings.Contains(operator, "EXCEPT") && g.chance(50) {
		// Unrelated queries seldom have a row in common.
		right = g.nested(func() *query {
			s := g.derived(left)
			return g.selection(s.columns, " FROM "+s.sql+" WHERE "+g.condition(s.columns), s.rows)
		})
	}
	side := "(%s)"
	if operator == " INTERSECT ALL " || operator == " EXCEPT ALL " {
		// They differ from the plain forms only on rows that repeat.
		side = "((%[1]s) UNION ALL (%[1]s))"
	}
	q := &query{sql: fmt.Sprintf(side, left.sql) + operator + fmt.Sprintf(side, right.sql), rows: left.rows + right.rows}
	for i, l := range left.tied() {
		column, r := expression{sql: l.sql, typ: l.typ}, right.tied()[i]
		column.open = l.open && (operator != " UNION ALL " || left.columns[i].open || right.columns[i].open)
		if column.open && l.candidates != "" && r.candidates != "" {
			column.candidates = "(" + l.candidates + ") UNION ALL (" + r.candidates + ")"
		}
		q.columns = append(q.columns, column)
	}
	return q
}

// firstRows orders by every column, so that only equal rows tie.
func (g *generator) firstRows(q *query, limit int) *query {
	if q.ordered {
		q = g.everything(g.derived(q))
	}
	var order []string
	for _, i := range g.Perm(len(q.columns)) {
		order = append(order, q.columns[i].sql+g.direction())
	}
	first := &query{sql: q.sql + " ORDER BY " + strings.Join(order, ", "), columns: q.tied(), rows: q.rows, ordered: true}
	if q.rows > g.rowBudget/10 || g.chance(90) {
		first.sql, first.rows = first.sql+fmt.Sprint(" LIMIT ", limit), min(limit, q.rows)
	}
	if g.chance(40) {
		first.sql += g.removable(fmt.Sprint(" OFFSET ", g.between(1, 1+min(q.rows/8, 100))))
	}
	return first
}

// with reads a CTE twice, and offers it to the subqueries beside it.
func (g *generator) with() *query {
	body := g.subquery()
	cte := &relation{name: g.name("w"), columns: body.columns, rows: body.rows}
	prefix := "WITH " + cte.name + " AS " + g.oneOf("", "MATERIALIZED ", "NOT MATERIALIZED ") + "(" + body.sql + ") "
	g.relations = append(g.relations, cte)
	defer func() { g.relations = g.relations[:len(g.relations)-1] }()
	second := g.read(cte)
	if g.chance(50) {
		second = g.derived(g.nested(func() *query { return g.grouping(second) }))
	}
	s := g.join(g.read(cte), second)
	if g.chance(20) {
		s = g.join(s, g.item())
	}
	q := pick(g, []func(*source) *query{g.projection, g.grouping})(s)
	q.sql = prefix + q.sql
	for i, column := range q.columns {
		if column.candidates != "" {
			q.columns[i].candidates = prefix + "SELECT * FROM (" + column.candidates + ") candidates"
		}
	}
	return q
}
