package engine

import (
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
	"github.com/freshet-db/freshet/sql/types"
)

func TestSystemTablesCanBeSubscribedTo(t *testing.T) {
	e := openEngine(t, Options{})
	c := connect(t, e)
	c.run("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v AS TABLE t; CREATE ROLE reader")
	diffs := subscribe(t, e, "SUBSCRIBE (SELECT name, rows FROM freshet.views)")
	upserts := subscribe(t, e, "COPY (SUBSCRIBE (SELECT name, rows FROM freshet.views) ENVELOPE UPSERT (KEY (name))) TO STDOUT")
	diffs.expect("1|v|0")
	upserts.expect("upsert|v|0")
	c.run("INSERT INTO t VALUES (1), (1)")
	diffs.expect("-1|v|0", "1|v|2")
	upserts.expect("upsert|v|2")
	c.run("DROP MATERIALIZED VIEW v")
	diffs.expect("-1|v|2")
	upserts.expect("delete|v|")

	for _, table := range statusTables {
		c.run("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE freshet." + table.name + " WITH (progress)")
		if got := c.run("FETCH ALL c"); !strings.Contains(got, "|t|") {
			t.Errorf("%s gave no progress row: %s", table.name, got)
		}
		c.run("COMMIT")
	}
	if got := c.run("SUBSCRIBE freshet.dependencies UP TO (extract(epoch FROM now()) * 1000000)::bigint + 400000"); !strings.HasSuffix(got, "|1|t|table|") {
		t.Errorf("UP TO gave %q", got)
	}
	c.expectError("SUBSCRIBE freshet.views AFTER 1", sqlerr.WrongObjectType, "AFTER cannot be used with a system table")
	c.expectError("SUBSCRIBE freshet.views UP TO 1", sqlerr.InvalidParameterValue, "in the past")
	c.expectError("SUBSCRIBE (SELECT random() FROM freshet.process)", sqlerr.FeatureNotSupported, "volatile")

	c.run("SET ROLE reader")
	c.run("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE (SELECT DISTINCT view FROM freshet.operators)")
	c.expect("FETCH ALL c WITH (timeout = '10ms')", "")
	connect(t, e).run("GRANT SELECT ON t TO reader")
	if got := c.run("FETCH 1 c"); !strings.HasSuffix(got, "|1|t") {
		t.Errorf("after a grant, the role was sent %q", got)
	}
}

func TestExplainAnalyzeShowsEachOperator(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 2}))
	const query = "SELECT name, count(*) FROM t JOIN u USING (g) WHERE k > 10 GROUP BY name"
	c.run("CREATE TABLE t (k int, g int); CREATE TABLE u (g int PRIMARY KEY, name text)")
	c.run("CREATE MATERIALIZED VIEW v AS " + query)
	c.run("INSERT INTO u VALUES (0, 'a'), (1, 'b'); INSERT INTO t SELECT i, i % 2 FROM generate_series(1, 100) i")
	for _, sql := range []string{"EXPLAIN ANALYZE MATERIALIZED VIEW v", "EXPLAIN ANALYZE " + query, "EXPLAIN (ANALYZE) " + query + " ORDER BY 1"} {
		got := c.run(sql)
		t.Log(got)
		for _, want := range []string{`Reduce [^\[]*\[in=\d+ out=2 state=2 memory=\d+kB time=`, `k > 10[^\[]*\[in=100 out=90 time=`, `\+ arrange`, `shared arrangement`, `Rows: 2`} {
			if !regexp.MustCompile(want).MatchString(got) {
				t.Errorf("%s lacks %s", sql, want)
			}
		}
	}
	c.expectError("EXPLAIN ANALYZE DELETE FROM t", sqlerr.FeatureNotSupported, "anything but a query")
	c.expect("SELECT count(*) FROM t", "100")
}

func TestCheckFindsNothingInSoundViews(t *testing.T) {
	c := connect(t, openEngine(t, Options{Workers: 2}))
	c.run("CREATE TABLE t (k int PRIMARY KEY, g int, x float8, at timestamptz)")
	views := map[string]string{
		"floats":  "SELECT g, sum(x), avg(x), stddev(x), min(x) FROM t GROUP BY g",
		"ties":    "SELECT k, g FROM t ORDER BY g LIMIT 5",
		"recent":  "SELECT k FROM t WHERE at > now() - interval '100 milliseconds'",
		"joined":  "SELECT a.k, b.x, sum(a.x) OVER (PARTITION BY a.g ORDER BY a.k) FROM t a LEFT JOIN t b ON a.g = b.k",
		"reached": "WITH RECURSIVE r(k) AS (SELECT 1 UNION SELECT t.k FROM t JOIN r ON t.g = r.k) TABLE r",
		"failing": "SELECT 10 / g FROM t",
	}
	for name, query := range views {
		c.run("CREATE MATERIALIZED VIEW " + name + " AS " + query)
	}
	c.run("CREATE MATERIALIZED VIEW above AS SELECT count(*) FROM failing")
	views["above"] = ""
	for _, write := range []string{
		"INSERT INTO t SELECT i, i % 7, 1e10 / i, now() - i * interval '1 millisecond' FROM generate_series(1, 300) i",
		"UPDATE t SET x = x / 3, g = g + 1 WHERE k % 5 = 0", "DELETE FROM t WHERE g = 0",
	} {
		c.run(write)
		for name := range views {
			c.expect("CHECK MATERIALIZED VIEW "+name, "")
		}
	}
	c.expectError("CHECK MATERIALIZED VIEW t", sqlerr.WrongObjectType, "not a materialized view")
	c.run("CREATE ROLE reader")
	c.run("SET ROLE reader")
	c.expectError("CHECK MATERIALIZED VIEW ties", sqlerr.InsufficientPrivilege, "permission denied")
}

func TestCheckRefusesAViewWhoseInputKeepsNoRows(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/s.csv", "k\n1\n")
	c := connect(t, openEngine(t, Options{BaseDir: dir}))
	c.run(`CREATE SOURCE s (k int) FROM FILES 's.csv' WITH (keep = 'none'); CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM s;
		CREATE MATERIALIZED VIEW above AS TABLE v`)
	c.run("ALTER SOURCE s RESUME")
	c.expectError("CHECK MATERIALIZED VIEW v", sqlerr.ObjectNotInPrerequisiteState, "keeps no rows")
	c.expect("CHECK MATERIALIZED VIEW above", "")
}

func TestCheckListsWhatAChangedFunctionWouldGive(t *testing.T) {
	var shift atomic.Int64
	integer := types.Of(types.Int4)
	c := connect(t, openEngine(t, Options{Supplied: Supplied{Functions: []Function{{Name: "shifted", Args: []types.Type{integer}, Result: integer,
		Row: func(args []*types.Vector, out *types.Vector, row int) error {
			out.Words[row] = args[0].Words[row] + shift.Load()
			return nil
		}}}}}))
	c.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1), (1), (2)")
	c.run("CREATE MATERIALIZED VIEW v AS SELECT shifted(n) FROM t; CREATE MATERIALIZED VIEW w AS SELECT 1 / (shifted(n) - 3) FROM t")
	c.expect("CHECK MATERIALIZED VIEW v", "")
	shift.Store(1)
	if got := strings.Fields(c.run("CHECK MATERIALIZED VIEW v")); len(got) != 3 || !strings.HasPrefix(got[0], "-2|1") || !strings.HasPrefix(got[1], "1|2") || got[2] != "1|3" {
		t.Errorf("the differences are %q", got)
	}
	c.expectError("CHECK MATERIALIZED VIEW w", sqlerr.DataCorrupted, "holds no error")
	c.expect("CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT shifted(n) FROM t; CHECK MATERIALIZED VIEW v", "")
}
