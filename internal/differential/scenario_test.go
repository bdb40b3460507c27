package differential

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The sizes of tables. A hot one has groups of several pages, and a change to a
// bulk one is large enough to be spread over the workers.
const (
	smallTable = 20
	hotTable   = 400
	bulkTable  = 2400
)

// Of every eight seeds, one has a hot table and one a bulk table.
const (
	hotSeed  = 3
	bulkSeed = 6
)

// step is one statement of a scenario.
type step struct {
	sql string
	// rows are those of an INSERT or a COPY.
	rows []string
	// suffix ends the statement.
	suffix   string
	failures failures
	// creates is compared after every step, until drops names it or something that it reads.
	creates *view
	drops   string
	// asks is a query to compare, in place of sql.
	asks *query
	// freshetOnly marks what has no counterpart on PostgreSQL's plain views.
	freshetOnly bool
	// crash marks a ROLLBACK that becomes a crash in configurations that have them.
	crash bool
	// torn marks a write that such a configuration crashes in the middle of.
	torn bool
	// unread leaves the views unread, so that a transaction's changes pile up.
	unread bool
	// elapsed, if it is not zero, sets the clock before the step.
	elapsed time.Duration
}

// view is a relation whose rows are compared.
type view struct {
	name string
	*query
	table, materialized bool
}

func (v *view) kind() string {
	if v.materialized {
		return "MATERIALIZED VIEW"
	}
	return "VIEW"
}

func (s *step) copies() bool { return strings.HasPrefix(s.sql, "COPY") }

// text is the statement for Freshet, without the data of a COPY.
func (s *step) text() string {
	switch {
	case s.asks != nil:
		return s.asks.sql
	case s.creates != nil && !s.creates.table:
		return "CREATE " + s.creates.kind() + " " + s.creates.name + " AS " + s.creates.sql
	case len(s.rows) > 0 && !s.copies():
		return s.sql + " " + strings.Join(s.rows, ", ") + s.suffix
	}
	return s.sql + s.suffix
}

var relationName = regexp.MustCompile(`\b[tv]\d+\b`)

// cascade returns the name of a view and of all that are built on it.
func cascade(name string, views []*view) []string {
	gone := []string{name}
	for _, v := range views {
		if slices.ContainsFunc(relationName.FindAllString(v.sql, -1), func(read string) bool { return slices.Contains(gone, read) }) {
			gone = append(gone, v.name)
		}
	}
	return gone
}

// generate returns the scenario of a seed.
func generate(seed uint64) []*step {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), rowBudget: 1500, theme: int(seed)}
	largest, rounds := smallTable, 24
	switch seed % 8 {
	case hotSeed:
		largest, rounds = hotTable, 16
	case bulkSeed:
		largest, rounds, g.rowBudget = bulkTable, 8, 2*bulkTable
	}
	// A few types at a time make columns meet; the seed's own makes sure that each has its turn.
	palette := []*sqlType{sqlTypes[seed%uint64(len(sqlTypes))], typeNamed(g.oneOf("numeric", "float8")), typeNamed(g.oneOf("timestamp", "timestamptz", "timestamp", "text")), pick(g, sqlTypes)}
	steps := []*step{
		{sql: "CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad', 'angry')"},
		{sql: "CREATE FUNCTION halved(n int) RETURNS int LANGUAGE sql RETURN n / 2"},
		g.createTable(largest, palette),
	}
	for range g.between(1, 2) {
		steps = append(steps, g.createTable(smallTable, palette))
	}
	for range 5 {
		steps = append(steps, g.createView())
	}
	for _, t := range g.tables {
		steps = append(steps, g.load(t)...)
	}
	for range 4 {
		steps = append(steps, g.createView())
	}
	for range rounds {
		steps = append(steps, *produce(g, []production[[]*step]{
			{8, alone(g.write)},
			{28, g.writeEverywhere},
			{2, alone(g.advanceClock)},
			{1, alone(g.alter)},
			{2, alone(g.tornWrite)},
			{5, g.transaction},
			{4, alone(g.createView)},
			{2, alone(g.dropView)},
			{2, alone(g.createIndex)},
			{1, alone(g.dropIndex)},
			{3, alone(g.ask)},
			{2, alone(crashPoint)},
		})...)
	}
	return append(steps, crashPoint(), g.write())
}

func alone(draw func() *step) func() *[]*step {
	return func() *[]*step {
		if s := draw(); s != nil {
			return &[]*step{s}
		}
		return nil
	}
}

func crashPoint() *step { return &step{sql: "ROLLBACK", crash: true} }

func (g *generator) tornWrite() *step {
	s := g.write()
	s.torn = true
	return s
}

func (g *generator) load(t *table) (steps []*step) {
	if t.serial || len(t.key) == 0 {
		return []*step{g.copyIn(t, g.newRows(t, max(smallTable/2, t.rows-smallTable)))}
	}
	for range 3 {
		steps = append(steps, g.insert(t, g.newRows(t, 1)))
	}
	return steps
}

// writeEverywhere changes every table in one epoch, and so both sides of most joins.
func (g *generator) writeEverywhere() *[]*step {
	steps := []*step{{sql: "BEGIN", unread: true}}
	for _, t := range g.tables {
		for _, s := range g.turnOver(t) {
			s.unread, steps = true, append(steps, s)
		}
	}
	steps = append(steps, &step{sql: "COMMIT"})
	return &steps
}

func (g *generator) transaction() *[]*step {
	steps := []*step{{sql: "BEGIN", unread: g.chance(70)}}
	for range g.between(1, 4) {
		s := g.write()
		s.unread = g.chance(40)
		if steps = append(steps, s); g.chance(20) {
			steps = append(steps, g.ask())
		}
	}
	steps = append(steps, pick(g, []*step{{sql: "COMMIT"}, {sql: "COMMIT"}, {sql: "COMMIT"}, {sql: "ROLLBACK"}, {sql: "ROLLBACK"}, crashPoint()}))
	return &steps
}

func (g *generator) ask() *step {
	return &step{asks: g.statement(nowhere, pick(g, []func() *query{g.lookup, g.lookup, g.query}))}
}

func (g *generator) createView() *step {
	q := g.statement(pick(g, []risk{nowhere, nowhere, nowhere, nowhere, nowhere, outermost, outermost, anywhere}), g.themed)
	v := &view{name: g.name("v"), query: q, materialized: g.chance(90)}
	g.relations = append(g.relations, &relation{name: v.name, columns: q.columns, rows: q.rows, failures: q.failures, view: v})
	return &step{creates: v}
}

func (g *generator) dropView() *step {
	var views []*view
	for _, r := range g.relations[len(g.tables):] {
		views = append(views, r.view)
	}
	if len(views) < 4 {
		return nil
	}
	v := pick(g, views)
	gone := cascade(v.name, views)
	g.relations = filter(g.relations, func(r *relation) bool { return !slices.Contains(gone, r.name) })
	g.indexes = filter(g.indexes, func(index string) bool { return !slices.Contains(gone, index[strings.Index(index, "_")+1:]) })
	return &step{sql: "DROP " + v.kind() + " " + v.name + " CASCADE", drops: v.name}
}

func (g *generator) createIndex() *step {
	r := pick(g, g.relations[:pick(g, []int{len(g.tables), len(g.relations)})])
	if r.view != nil && !r.view.materialized {
		return nil
	}
	var columns []string
	for _, i := range g.Perm(len(r.columns))[:min(len(r.columns), pick(g, []int{1, 1, 2}))] {
		columns = append(columns, r.columns[i].sql)
	}
	name := g.name("i") + "_" + r.name
	g.indexes = append(g.indexes, name)
	return &step{sql: "CREATE INDEX " + name + " ON " + r.name + " (" + strings.Join(columns, ", ") + ")", freshetOnly: true}
}

func (g *generator) dropIndex() *step {
	if len(g.indexes) == 0 {
		return nil
	}
	name := pick(g, g.indexes)
	g.indexes = filter(g.indexes, func(index string) bool { return index != name })
	return &step{sql: "DROP INDEX " + name, freshetOnly: true}
}
