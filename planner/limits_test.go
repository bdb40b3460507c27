package planner

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/dataflow/plan"
	"github.com/freshet-db/freshet/sql/ast"
	"github.com/freshet-db/freshet/sql/postgres"
	"github.com/freshet-db/freshet/sql/sqlerr"
)

func goldenWorld(t testing.TB) *world {
	w := newWorld()
	w.define(t, goldenSchema)
	return w
}

func TestSixtyFourShuffledTablesJoinWithNoCrossProduct(t *testing.T) {
	var tables []string
	conditions := []string{"t40.id = 7"}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(64) {
		if tables = append(tables, fmt.Sprint("orders t", i)); i > 0 {
			conditions = append(conditions, fmt.Sprintf("t%d.id = t%d.units", i, i-1))
		}
	}
	sql := "SELECT t0.amount FROM " + strings.Join(tables, ", ") + " WHERE " + strings.Join(conditions, " AND ")
	keyed := 0
	plan.Walk(goldenWorld(t).mustPlan(t, sql, Options{}).(*Query).Plan, func(node plan.Node) {
		if join, ok := node.(*plan.Join); ok && len(join.Keys) == 1 {
			keyed++
		}
	})
	if keyed != 63 {
		t.Errorf("%d of 63 joins have a key", keyed)
	}
}

func TestLongListsBecomeOneLookup(t *testing.T) {
	const items = 100_000
	w := goldenWorld(t)
	sql := "DELETE FROM orders WHERE id IN (0" + strings.Repeat(",1", items-1) + ")"
	if lookup, ok := w.mustPlan(t, sql, Options{}).(*Delete).Rows.(*plan.Lookup); !ok || len(lookup.Keys) != items {
		t.Error("the list is not looked up")
	}
}

func TestWhatExpandsWithoutBoundIsRefused(t *testing.T) {
	w := goldenWorld(t)
	w.define(t, "CREATE VIEW v0 AS SELECT 1")
	for i := range 9 {
		w.define(t, fmt.Sprintf("CREATE VIEW v%d AS TABLE v%d UNION ALL TABLE v%[2]d", i+1, i))
	}
	for _, sql := range []string{
		"TABLE v9" + strings.Repeat(" UNION ALL TABLE v9", 9),
		"SELECT " + strings.Repeat("nullif(", 60) + "id" + strings.Repeat(", 1)", 60) + " FROM orders",
		"SELECT 1 FROM orders" + strings.Repeat(", (SELECT)", 10_000),
		"SELECT " + strings.Repeat("(SELECT (id BETWEEN SYMMETRIC 1 AND ", 25) + "1" + strings.Repeat(")::int FROM orders)", 25),
	} {
		if _, err := w.plan(sql, Options{}); err == nil || sqlerr.From(err).Code != sqlerr.StatementTooComplex {
			t.Errorf("%.40s: %v", sql, err)
		}
	}
}

func TestUnknownRuleIsAnError(t *testing.T) {
	if _, err := newWorld().plan("SELECT 1", Options{DisabledRules: []string{"no_such_rule"}}); err == nil {
		t.Error("the name was accepted")
	}
}

func FuzzPlan(f *testing.F) {
	script, err := os.ReadFile("testdata/like_postgres.sql")
	if err != nil {
		f.Fatal(err)
	}
	for _, sql := range split(string(script)) {
		f.Add("EXPLAIN " + sql)
		f.Add(sql)
	}
	w := newWorld()
	w.define(f, describedTables)
	f.Fuzz(func(t *testing.T, sql string) {
		statements, _ := postgres.Parse(sql)
		for _, statement := range statements {
			if _, command := statement.(ast.Command); command {
				continue
			}
			if _, err := Plan(w.catalog, statement, Options{}); err != nil && sqlerr.From(err).Code == sqlerr.InternalError {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkPlanUpdateByKey(b *testing.B) {
	w := goldenWorld(b)
	statements, err := postgres.Parse("UPDATE orders SET units = units + 1 WHERE id = 12345")
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Plan(w.catalog, statements[0], Options{}); err != nil {
			b.Fatal(err)
		}
	}
}
