package engine

import (
	"context"
	"testing"
)

func TestViewsCountTheirRowsThroughRollbacksAndRestarts(t *testing.T) {
	options := Options{DataDir: t.TempDir(), Workers: 2}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run("CREATE TABLE t (k int PRIMARY KEY, g int); INSERT INTO t SELECT i, i % 7 FROM generate_series(1, 3000) i")
	c.run("CREATE MATERIALIZED VIEW copies AS SELECT g FROM t WHERE g > 0")
	c.run("CREATE MATERIALIZED VIEW groups AS SELECT g, count(*) > 0 AS some FROM t GROUP BY g")
	c.run("CREATE MATERIALIZED VIEW above AS SELECT count(*) FROM groups")
	exact := func() {
		t.Helper()
		c.expect("SELECT string_agg(rows::text, ' ' ORDER BY name) FROM freshet.views",
			c.run("SELECT concat_ws(' ', (SELECT count(*) FROM above), (SELECT count(*) FROM copies), (SELECT count(*) FROM groups))"))
	}
	const times = "SELECT name, last_change_at FROM freshet.views ORDER BY 1"
	exact()
	before := c.run(times)
	c.run("INSERT INTO t VALUES (0, 0)")
	c.run("BEGIN; INSERT INTO t SELECT i, i FROM generate_series(4000, 5000) i; SELECT count(*) FROM groups; ROLLBACK")
	if _, err := c.try(t.Context(), "INSERT INTO t VALUES (-1, 50), (1, 51)"); err == nil {
		t.Fatal("a duplicate key was taken")
	}
	exact()
	c.expect(times, before)
	c.run("DELETE FROM t WHERE g = 3")
	exact()
	c.expect("SELECT name FROM freshet.views WHERE last_change_at = (SELECT max(last_change_at) FROM freshet.views) AND name = 'groups'", "groups")
	c.run("CREATE OR REPLACE MATERIALIZED VIEW copies AS SELECT g FROM t WHERE g > 4")
	exact()
	before = c.run(times)
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, openEngine(t, options))
	exact()
	c.expect(times, before)
	c.run("INSERT INTO t VALUES (-1, 50)")
	exact()
}

func TestOperatorsAndDependenciesDescribeTheGraph(t *testing.T) {
	e := openEngine(t, Options{Workers: 2})
	c := connect(t, e)
	c.run("CREATE TABLE t (k int PRIMARY KEY, g int); CREATE TABLE u (g int); CREATE INDEX by_g ON t (g); CREATE VIEW plain AS SELECT * FROM t WHERE k > 1")
	c.run("CREATE MATERIALIZED VIEW v AS SELECT g, count(*) FROM plain GROUP BY g")
	c.run("INSERT INTO t SELECT i, i % 3 FROM generate_series(1, 1000) i")
	c.expect("SELECT string_agg(concat_ws(':', name, kind, input), ' ' ORDER BY name) FROM freshet.dependencies",
		"by_g:index:t plain:view:t t:table u:table v:materialized view:plain")
	c.expect("SELECT rows_in, rows_out, state_rows, memory_bytes > 0, busy > '0' FROM freshet.operators WHERE view = 'v' AND kind = 'reduce'", "999|3|3|t|t")
	c.expect("SELECT DISTINCT f.view, f.kind FROM freshet.operators o JOIN freshet.operators f ON f.id = ANY (o.inputs) WHERE o.view IN ('v', 'by_g') AND f.view <> o.view", "t|input")

	// A long epoch delays no reader.
	err := e.submit(t.Context(), func(*epoch) error {
		_, err := c.try(context.Background(), "SELECT * FROM freshet.operators, freshet.views, freshet.dependencies")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	c.run("CREATE ROLE reader; GRANT SELECT ON v TO reader")
	c.run("SET ROLE reader")
	c.expect("SELECT DISTINCT view FROM freshet.operators", "v")
}
