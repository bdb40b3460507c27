package planner

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/types"
)

var queryCount = flag.Int("queries", 600, "random queries to compare with PostgreSQL")

// Each table has the columns a, b and c of every generated relation.
const (
	answerTables = `
		CREATE TABLE p (a int PRIMARY KEY, b bigint, c smallint);
		CREATE TABLE q (a bigint, b int, c int, PRIMARY KEY (b, a));
		CREATE TABLE r (a int, b int, c int);
		CREATE TABLE e (a int, b int, c int)`
	answerRows = `
		INSERT INTO p VALUES (0, 1, 2), (1, 1, NULL), (2, NULL, 0), (3, 2, 3);
		INSERT INTO q VALUES (1, 1, 0), (2, 1, NULL), (0, 2, 2), (3, 3, 1), (1, 4, 1);
		INSERT INTO r VALUES (1, 2, 3), (1, 2, 3), (NULL, NULL, NULL), (2, 0, 1), (NULL, 1, 1)`
	answerIndex = `CREATE INDEX ON r (b)`
)

// database runs plans on the real dataflow.
type database struct {
	*world
	graph *dataflow.Graph
	env   *dataflow.Env
}

func newDatabase(t *testing.T) *database {
	db := &database{newWorld(), dataflow.New(dataflow.Options{Workers: 1}), &dataflow.Env{}}
	db.env.Zone = time.UTC
	db.define(t, answerTables)
	for _, object := range db.catalog.Objects() {
		db.graph.AddInput(plan.ID(object.ID), types.ColumnTypes(object.Columns), object.Key, object.Key != nil)
	}
	for _, sql := range split(answerRows) {
		insert := db.mustPlan(t, sql, Options{}).(*Insert)
		change := dataflow.Change{Input: plan.ID(insert.Table.ID)}
		err := db.graph.Query(t.Context(), dataflow.Query{Plan: insert.Rows, Env: db.env}, func(b *batch.Batch) error {
			change.Batches = append(change.Batches, b.Clone())
			return nil
		})
		if err != nil || db.graph.Step(t.Context(), change) != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	definition := db.mustPlan(t, answerIndex, Options{}).(*Definition)
	index := definition.Builds[0].(*CreateIndex)
	db.catalog = definition.Catalog
	if err := db.graph.Add(t.Context(), dataflow.Definition{ID: plan.ID(index.Object.ID), Kind: dataflow.Index, On: plan.ID(index.Object.On), Exprs: index.Key, Env: db.env}); err != nil {
		t.Fatal(err)
	}
	return db
}

func (db *database) answer(t *testing.T, sql string, disabled []string) (rows []string, err error) {
	query := db.mustPlan(t, sql, Options{DisabledRules: disabled}).(*Query)
	return db.rowsOf(t, query.Plan, query.Columns)
}

func (db *database) rowsOf(t *testing.T, root plan.Node, columns []types.Column) (rows []string, err error) {
	err = db.graph.Query(t.Context(), dataflow.Query{Plan: root, Env: db.env}, func(b *batch.Batch) error {
		for row, count := range b.Diffs {
			var text string
			for i, column := range columns {
				if value := b.Columns[i].Value(row); !value.Null {
					text += types.FormatValue(column.Type, value, time.UTC)
				}
				text += "|"
			}
			rows = append(rows, slices.Repeat([]string{text}, int(count))...)
		}
		return nil
	})
	slices.Sort(rows)
	return rows, err
}

func theirAnswer(t *testing.T, oracle *pgconn.PgConn, sql string) (rows []string, err error) {
	result := oracle.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	for _, row := range result.Rows {
		var text string
		for _, value := range row {
			text += string(value) + "|"
		}
		rows = append(rows, text)
	}
	slices.Sort(rows)
	return rows, result.Err
}

// compareAnswers takes the plan with no rules as the query as written. Where that
// raises no error, no set of rules may raise one or change the answer.
func compareAnswers(t *testing.T, oracle *pgconn.PgConn) {
	db := newDatabase(t)
	mustExec(t, oracle, answerTables+";"+answerRows)
	compared := 0
	for seed := range *queryCount {
		g := generator{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
		// As a subquery, its LIMIT is part of the plan.
		sql := "select * from (" + g.query(2) + ") s"
		want, err := db.answer(t, sql, RuleNames())
		if err != nil {
			if !strings.Contains(err.Error(), "division by zero") {
				t.Fatalf("%s: %v", sql, err)
			}
			continue
		}
		// PostgreSQL may divide earlier than written, and refuses some full joins.
		if theirs, err := theirAnswer(t, oracle, sql); err == nil && !slices.Equal(want, theirs) {
			t.Fatalf("%s\nwith no rules: %v\nPostgreSQL: %v", sql, want, theirs)
		} else if err == nil && len(want) > 0 {
			compared++
		}
		some := slices.DeleteFunc(RuleNames(), func(string) bool { return g.IntN(3) > 0 })
		for _, disabled := range [][]string{nil, some} {
			if got, err := db.answer(t, sql, disabled); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s\nwithout %v: %v, %v\nwant: %v", sql, disabled, got, err, want)
			}
		}
	}
	if t.Logf("%d answers with rows were compared", compared); compared < *queryCount/4 {
		t.Errorf("only %d of %d queries gave rows to compare", compared, *queryCount)
	}
}

// generator writes queries whose columns are the integers a, b and c.
type generator struct {
	*rand.Rand
	names int
	ctes  []string
	// outer has the tables of the enclosing queries, and nesting counts those queries.
	outer   []string
	nesting int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) name() string {
	g.names++
	return fmt.Sprint("n", g.names)
}

// fill picks a template and replaces each C by a column, K by a constant, V by a
// value, P by a predicate and Q by a correlated query. Keywords are therefore in lower case.
func (g *generator) fill(tables []string, templates ...string) string {
	var text strings.Builder
	for _, r := range g.pick(templates...) {
		switch r {
		case 'C':
			text.WriteString(g.pick(tables...) + "." + g.pick("a", "b", "c"))
		case 'K':
			text.WriteString(g.pick("0", "1", "1", "2", "3", "(1 + 1)"))
		case 'Q':
			text.WriteString(g.correlated(tables))
		case 'V':
			if g.wantsSubquery() {
				text.WriteString(g.fill(tables, "(select max(b) from Q s)", "(select count(*) from Q s)", "(select c from Q s order by 1 limit 1)"))
				break
			}
			text.WriteString(g.fill(tables, "C", "C", "C", "C", "C", "C", "(K + 0)", "(C + K)", "(6 / C)", "coalesce(C, K)",
				"nullif(C, K)", "case when P then C end", "greatest(C, C)"))
		case 'P':
			if g.wantsSubquery() {
				text.WriteString(g.fill(tables, "exists Q", "not exists Q", "V in (select a from Q s)", "V not in (select b from Q s)", "C < all (select c from Q s)"))
				break
			}
			text.WriteString(g.fill(tables, "C = C", "C = K", "C = K", "V = V", "V <= V", "C <> 0", "C <> 0", "C is null",
				"C is not null", "C in (K, K)", "C not in (K, C)", "C between K and 3", "(P or P)", "(P or P)", "(P) is not true",
				"(P and P)", "C is not distinct from C", "K >= K"))
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

func (g *generator) wantsSubquery() bool { return g.nesting < 2 && g.IntN(12<<(2*g.nesting)) == 0 }

func (g *generator) correlated(tables []string) string {
	defer func(outer []string) { g.outer, g.nesting = outer, g.nesting-1 }(g.outer)
	g.outer, g.nesting = slices.Concat(g.outer, tables), g.nesting+1
	return "(" + g.query(g.IntN(2)) + ")"
}

func (g *generator) query(depth int) string {
	switch choice := g.IntN(10); {
	case depth > 0 && choice == 0:
		return "(" + g.query(depth-1) + g.pick(") union (", ") union all (", ") except all (", ") intersect (") + g.query(depth-1) + ")"
	case depth > 0 && choice == 1:
		name, body := g.name(), g.query(depth-1)
		defer func(outer []string) { g.ctes = outer }(g.ctes)
		g.ctes = append(slices.Clip(g.ctes), name, name, name)
		return "with " + name + " as (" + body + ") " + g.block(depth-1)
	}
	return g.block(depth)
}

func (g *generator) block(depth int) string {
	from, tables := g.from(depth, 1+g.IntN(3))
	visible := slices.Concat(tables, tables, g.outer)
	from = " from " + from + g.fill(visible, "", "", " where P", " where P", " where P and P")
	if g.IntN(4) > 0 {
		return g.fill(visible, "select V a, V b, C c", "select C a, C b, C c", "select distinct C a, V b, C c") + from +
			g.pick("", "", "", "", " order by 1, 2 desc, 3 limit 3")
	}
	// An aggregate that read only outer columns would belong to the outer query.
	defer func(outer []string) { g.outer = outer }(g.outer)
	g.outer = nil
	key := g.fill(tables, "C", "V")
	aggregates := g.fill(tables, "count(*) b, max(V) c", "count(distinct C) b, sum(C)::int c", "min(C) filter (where P) b, count(distinct V) c")
	if g.IntN(4) == 0 {
		return "select 1 a, " + aggregates + from
	}
	return "select " + key + " a, " + aggregates + from + " group by 1" + g.pick("", " having count(*) > 1", " having "+key+" = 1")
}

func (g *generator) from(depth, count int) (text string, tables []string) {
	if count == 1 {
		relation, alias := g.pick(append([]string{"p", "p", "q", "q", "r", "r", "e"}, g.ctes...)...), g.name()
		if depth > 0 && g.IntN(3) == 0 {
			relation = "(" + g.query(depth-1) + ")"
		}
		return relation + " " + alias, []string{alias}
	}
	split := 1 + g.IntN(count-1)
	left, leftTables := g.from(depth, split)
	if g.wantsSubquery() {
		alias := g.name()
		tables = append(slices.Clip(leftTables), alias)
		return "(" + left + g.pick(" join", " left join") + " lateral " + g.correlated(leftTables) + " " + alias + g.fill(tables, " on true)", " on P)"), tables
	}
	right, rightTables := g.from(depth, count-split)
	tables = slices.Concat(leftTables, rightTables)
	equality := g.fill(leftTables, "C", "C", "V") + " = " + g.fill(rightTables, "C", "C", "V")
	on := g.fill(slices.Concat(tables, g.outer), equality, equality, equality+" and P", "P and "+equality, "P", "true")
	return "(" + left + g.pick(" join ", " join ", " left join ", " right join ", " full join ") + right + " on " + on + ")", tables
}
