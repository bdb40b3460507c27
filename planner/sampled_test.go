package planner

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/freshet-db/freshet/dataflow"
	"github.com/freshet-db/freshet/dataflow/batch"
	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/catalog"
)

// sampleOf has the rows of a query stand for so many.
func sampleOf(t *testing.T, w *world, graph *dataflow.Graph, sql string, total float64) *Sample {
	query, env := w.mustPlan(t, sql, Options{}).(*Query), &dataflow.Env{}
	env.Zone = time.UTC
	rows := batch.New(query.Plan.Types())
	err := graph.Query(t.Context(), dataflow.Query{Plan: query.Plan, Env: env}, func(b *batch.Batch) error {
		for row := range b.Len() {
			rows.AppendRow(b, row, 1)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return &Sample{Rows: rows, Total: total, Passing: func(condition plan.Expr) int { return dataflow.CountPassing(rows, condition, env) }}
}

func planView(t *testing.T, w *world, sql string, samples map[string]*Sample, disabled []string) *CreateMaterializedView {
	options := Options{DisabledRules: disabled, Sample: func(relation *catalog.Object) *Sample { return samples[relation.Name] }}
	return w.mustPlan(t, "CREATE MATERIALIZED VIEW v AS "+sql, options).(*Definition).Builds[0].(*CreateMaterializedView)
}

// Whatever sizes the tables seem to have, a view has the rows of the query as written, no new error, and the same key.
func TestSizesChangeNoAnswer(t *testing.T) {
	db, samples := newDatabase(t), map[string]*Sample{}
	for _, table := range []string{"p", "q", "r"} {
		samples[table] = sampleOf(t, db.world, db.graph, "SELECT * FROM "+table, 0)
	}
	rules := []string{"place_semi_joins", "weigh_joins", "aggregate_early", "share_subplans", "probe_tables", "share_arrangements", "factor_disjunctions", "imply_filters"}
	fired := map[string]int{}
	for seed := range *queryCount {
		g := joinGenerator{rand.New(rand.NewPCG(uint64(seed), 1))}
		for _, table := range []string{"p", "q", "r"} {
			samples[table].Total = math.Ldexp(5, g.IntN(18))
		}
		sql := g.query()
		want, err := db.answer(t, sql, RuleNames())
		if err != nil && !strings.Contains(err.Error(), "division by zero") {
			t.Fatalf("%s: %v", sql, err)
		} else if err != nil {
			continue
		}
		view, unsized := planView(t, db.world, sql, samples, nil), planView(t, db.world, sql, nil, nil)
		if len(unsized.Object.Key) > 0 && len(view.Object.Key) == 0 {
			t.Errorf("%s\nhas lost its key", sql)
		}
		some := slices.DeleteFunc(RuleNames(), func(string) bool { return g.IntN(4) > 0 })
		for _, v := range []*CreateMaterializedView{view, planView(t, db.world, sql, samples, some)} {
			if got, err := db.rowsOf(t, v.Plan, v.Object.Columns); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%s\n%s\ngot %v, %v\nwant %v", sql, strings.Join(Explained(v.Object), "\n"), got, err, want)
			}
		}
		for _, rule := range rules {
			if len(want) > 0 && fired[rule] < enoughFirings && !slices.Equal(Explained(view.Object), Explained(planView(t, db.world, sql, samples, []string{rule}).Object)) {
				fired[rule]++
			}
		}
	}
	for _, rule := range rules {
		if fired[rule] < enoughFirings {
			t.Errorf("%s changed only %d plans that gave rows", rule, fired[rule])
		}
	}
}

const enoughFirings = 5

// joinGenerator writes joins of the tables of newDatabase, which it calls t0, t1 and so on.
type joinGenerator struct{ *rand.Rand }

func (g joinGenerator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g joinGenerator) columnOf(table int) string {
	return fmt.Sprintf("t%d.%s", table, g.pick("a", "a", "b", "b", "c"))
}

func (g joinGenerator) comparison(table int) string {
	return fmt.Sprintf("%s %s %d", g.columnOf(table), g.pick("<", ">=", "<>", "<>"), g.IntN(4))
}

func (g joinGenerator) condition(tables int) string {
	a, b := g.IntN(tables), g.IntN(tables)
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("6 / %s > 1", g.columnOf(a))
	case 1:
		return fmt.Sprintf("%s %s %s", g.columnOf(a), g.pick("=", "<=", "IS NOT DISTINCT FROM"), g.columnOf(b))
	case 2:
		return fmt.Sprintf("(%[1]s AND %[2]s AND %[3]s OR %[4]s AND %[1]s AND %[5]s)", g.comparison(a), g.comparison(a), g.comparison(b), g.comparison(a), g.comparison(b))
	case 3, 4:
		return fmt.Sprintf("%s (SELECT FROM %s t9 WHERE %s = %s AND %s)", g.pick("EXISTS", "NOT EXISTS"), g.pick("p", "q", "r"), g.columnOf(9), g.columnOf(a),
			g.pick("true", g.comparison(9), g.comparison(9)+" AND t9.c <> "+g.columnOf(a), "6 / "+g.columnOf(a)+" > t9.c"))
	case 5:
		return fmt.Sprintf("%s %s (SELECT %s FROM %s t9 WHERE %s)", g.columnOf(a), g.pick("IN", "NOT IN"), g.columnOf(9), g.pick("p", "q", "r"), g.comparison(9))
	}
	return g.comparison(a)
}

func (g joinGenerator) query() string {
	tables := 2 + g.IntN(3)
	from := g.pick("p", "q", "r") + " t0"
	for i := 1; i < tables; i++ {
		from += fmt.Sprintf(" %s JOIN %s t%d ON %s = %s", g.pick("", "", "", "", "", "", "LEFT", "LEFT", "RIGHT", "FULL"), g.pick("p", "p", "q", "r"), i, g.columnOf(g.IntN(i)), g.columnOf(i))
	}
	from += " WHERE true"
	for range g.IntN(4) {
		from += " AND " + g.condition(tables)
	}
	selection := func() string {
		key, summed := g.columnOf(g.IntN(tables)), g.columnOf(g.IntN(tables))
		if g.IntN(3) == 0 {
			return fmt.Sprintf("SELECT %s AS x, %s AS y, %s AS z FROM %s", key, summed, g.columnOf(0), from)
		}
		aggregate := strings.ReplaceAll(g.pick("sum(%)", "count(%)", "sum(coalesce(%, 7))", "sum(6 / %)", "sum(% * 1.5)", "count(*) FILTER (WHERE % > 1)"), "%", summed)
		if g.IntN(4) == 0 {
			return fmt.Sprintf("SELECT 0 AS x, count(*) AS y, %s AS z FROM %s", aggregate, from)
		}
		return fmt.Sprintf("SELECT %s AS x, count(*) AS y, %s AS z FROM %s GROUP BY 1", key, aggregate, from)
	}
	if g.IntN(4) == 0 {
		return selection() + " UNION ALL " + selection()
	}
	return selection()
}
