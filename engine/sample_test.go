package engine

import (
	"math"
	"strings"
	"testing"
)

func TestASampleTellsHowManyRowsThereAre(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 2}))
	c.run(`CREATE TABLE few AS SELECT n FROM generate_series(1, 10) n; CREATE TABLE copies AS SELECT n % 5000 AS n FROM generate_series(1, 50000) n;
		CREATE MATERIALIZED VIEW groups AS SELECT n, count(*) FROM copies GROUP BY n; CREATE TABLE none (n int)`)
	for name, want := range map[string]float64{"few": 10, "copies": 50_000, "groups": 5000, "none": 0} {
		relation := c.currentCatalog().ByName("public", name)
		if sample := c.sample(relation); (sample == nil) != (want == 0) || sample != nil && math.Abs(sample.Total-want) > want/10 {
			t.Errorf("%s has %v rows, and the sample %+v", name, want, sample)
		}
	}
}

func TestAPlanShapedBySizesOutlastsARestart(t *testing.T) {
	options := Options{DataDir: t.TempDir(), Workers: 2}
	e := openEngine(t, options)
	c := connect(t, e)
	const query = `SELECT count(*) AS n, sum(l.n) FROM lines l JOIN orders o ON l.id = o.id JOIN customers c ON o.customer = c.id WHERE c.name = 'c7'`
	c.run(`CREATE TABLE customers (id int PRIMARY KEY, name text); CREATE TABLE orders (id int PRIMARY KEY, customer int); CREATE TABLE lines (id int, n int);
		CREATE MATERIALIZED VIEW unsized AS ` + query)
	c.run(`INSERT INTO customers SELECT n, 'c' || n FROM generate_series(0, 99) n; INSERT INTO orders SELECT n, n % 100 FROM generate_series(0, 999) n;
		INSERT INTO lines SELECT n % 1000, 2 FROM generate_series(1, 5000) n`)
	c.run("CREATE MATERIALIZED VIEW sized AS " + query)
	plan := c.run("EXPLAIN MATERIALIZED VIEW sized")
	if strings.Count(plan, "Reduce") != 2 || plan == c.run("EXPLAIN MATERIALIZED VIEW unsized") {
		t.Fatalf("the lines are not added up before the join: %s", plan)
	}
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, openEngine(t, options))
	c.expect("EXPLAIN MATERIALIZED VIEW sized", plan)
	c.expect("DELETE FROM orders WHERE id = 7; TABLE sized", "45|90")
	c.expect("TABLE unsized", "45|90")
}
