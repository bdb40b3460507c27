package differential

// themes are the forms of query that are too rare to be left to chance. Each seed
// draws a third of its views from one of them, right over its tables. Their number
// shares no factor with the cycle of table sizes.
func (g *generator) themes() []func() *query {
	over := func(from func() *source) func() *query {
		return func() *query {
			if s := from(); s != nil {
				return g.everything(s)
			}
			return nil
		}
	}
	table := func() *source { return g.read(&pick(g, g.tables).relation) }
	filtered := func(condition func(s *source) string) func() *query {
		return func() *query {
			s := table()
			return g.selection(s.columns, " FROM "+s.sql+" WHERE "+condition(s), s.rows)
		}
	}
	return []func() *query{
		func() *query { return g.windowsOver(g.everything(table())) },
		filtered(func(s *source) string { return g.matchCondition(s.columns) }),
		func() *query { return pick(g, []func() *query{g.withTies, g.firstOfEach})() },
		over(func() *source { return g.bandJoin(table(), g.read(&g.tables[1].relation)) }),
		func() *query {
			side := func() string {
				return "(SELECT c0 % " + g.oneOf("3", "4") + " AS c0 FROM " + pick(g, g.tables).name + ")"
			}
			return &query{sql: side() + g.oneOf(" INTERSECT ALL ", " EXCEPT ALL ") + side(), columns: scope{{sql: "c0", typ: typeNamed("int4")}}, rows: g.tables[0].rows}
		},
		g.recursion,
		over(g.asOfJoin),
		g.windowTotals,
		filtered(func(s *source) string {
			return s.columns[0].sql + g.inequality() + "(SELECT " + g.oneOf("avg", "count") + "(c0 % 30) FROM " + pick(g, g.tables).name + ")"
		}),
	}
}

// themed draws a query by the seed's theme, where the tables allow it, or by chance.
func (g *generator) themed() *query {
	if themes := g.themes(); g.chance(33) {
		if q := themes[g.theme%len(themes)](); q != nil {
			return q
		}
	}
	return g.query()
}
