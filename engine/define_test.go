package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// survival is a script, and what must hold both after it and after a loss of power.
type survival struct {
	sql string
	// checks pair a script with its last rows, or with a SQLSTATE.
	checks [][2]string
}

var survivals = map[string]survival{
	"renames": {`CREATE TABLE a (x int CHECK (x < 50), y int); CREATE TABLE b (x int); INSERT INTO a VALUES (1, 2); INSERT INTO b VALUES (9);
		CREATE INDEX ON a ((x + 1)); CREATE VIEW p AS SELECT a.x FROM a; CREATE MATERIALIZED VIEW m AS SELECT sum(x) FROM p;
		ALTER TABLE a RENAME x TO z; ALTER TABLE a RENAME y TO x; ALTER TABLE a RENAME TO c; ALTER TABLE b RENAME TO a;
		ALTER VIEW p RENAME x TO w; ALTER VIEW p RENAME TO q; ALTER MATERIALIZED VIEW m RENAME sum TO total`,
		[][2]string{{"INSERT INTO c VALUES (3, 99); SELECT total FROM m", "4"}, {"SELECT w FROM q", "1 3"},
			{"SELECT x FROM c WHERE z + 1 = 4", "99"}, {"INSERT INTO c VALUES (50, 0)", "23514"}}},
	"added and dropped columns": {`CREATE TABLE t (gone text, id int PRIMARY KEY, n int CHECK (n > 0)); INSERT INTO t VALUES ('x', 1, 10), ('y', 2, 20);
		CREATE MATERIALIZED VIEW m AS SELECT c FROM t AS renamed (a, b, c); ALTER TABLE t DROP gone;
		CREATE MATERIALIZED VIEW whole AS SELECT * FROM t; CREATE VIEW plain AS TABLE t; INSERT INTO t VALUES (3, 30);
		ALTER TABLE t ADD gone int NOT NULL DEFAULT 7, ADD blank text; DELETE FROM t WHERE id = 1;
		ALTER TABLE t DROP blank, ADD blank date; UPDATE t SET gone = 8 WHERE id = 2`,
		[][2]string{{"TABLE t", "2|20|8| 3|30|7|"}, {"INSERT INTO t VALUES (4, 40); TABLE whole", "2|20 3|30 4|40"},
			{"TABLE plain", "2|20 3|30 4|40"}, {"TABLE m", "20 30 40"}, {"INSERT INTO t VALUES (5, 0)", "23514"}, {"ALTER TABLE t DROP n", "2BP01"}}},
	"a key that old rows broke": {`CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1), (1, 2), (NULL, 3);
		CREATE MATERIALIZED VIEW m WITH (retain = '1 hour') AS SELECT count(*) FROM t; DELETE FROM t WHERE n > 1; ALTER TABLE t ADD PRIMARY KEY (id);
		CREATE TABLE u (n int); INSERT INTO u VALUES (5), (5); ALTER TABLE u ADD id serial PRIMARY KEY`,
		[][2]string{{"TABLE m", "1"}, {"INSERT INTO t VALUES (1, 1)", "23505"}, {"INSERT INTO u VALUES (6); TABLE u", "5|1 5|2 6|3"}}},
	"search paths": {`CREATE SCHEMA s; CREATE TABLE t AS SELECT 'public' AS a; SET search_path = s, public;
		CREATE MATERIALIZED VIEW m AS TABLE t; CREATE TABLE t AS SELECT 's' AS a; CREATE VIEW v AS TABLE t; RESET search_path;
		CREATE SCHEMA other; ALTER TABLE s.t SET SCHEMA other; DROP SCHEMA IF EXISTS missing`,
		[][2]string{{"TABLE s.m", "public"}, {"TABLE s.v", "s"}, {"DROP SCHEMA other", "2BP01"}}},
	"replaced definitions": {`CREATE TABLE t (n int); INSERT INTO t VALUES (1); CREATE FUNCTION f(x bigint) RETURNS int RETURN x + 1;
		CREATE VIEW v AS SELECT f(n) FROM t; CREATE MATERIALIZED VIEW m AS TABLE v; CREATE INDEX ON t (f(n)); CREATE TABLE d (n int DEFAULT f(1));
		CREATE FUNCTION g() RETURNS int RETURN 100; CREATE OR REPLACE FUNCTION f(x bigint) RETURNS int RETURN x + g();
		CREATE MATERIALIZED VIEW later AS SELECT 5 AS n; CREATE OR REPLACE VIEW v AS SELECT f(n), n FROM (TABLE t UNION ALL TABLE later) AS u;
		CREATE FUNCTION f(x int) RETURNS int RETURN 0; CREATE UNIQUE INDEX ON t (abs(n))`,
		[][2]string{{"TABLE m", "101 105"}, {"SELECT n FROM t WHERE f(n::bigint) = 101", "1"}, {"INSERT INTO d DEFAULT VALUES RETURNING n", "101"}, {"SELECT f(1)", "0"},
			{"INSERT INTO t VALUES (-1)", "23505"}, {"INSERT INTO t VALUES (-1), (2) ON CONFLICT DO NOTHING RETURNING n", "2"}}},
	"constraints": {`CREATE TABLE child (parent int, code text UNIQUE); CREATE TABLE parent (gone int, id int); CREATE UNIQUE INDEX ON parent (id);
		ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE, ADD CHECK (code <> 'x');
		ALTER TABLE parent DROP gone; INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (1, 'a'), (2, 'b');
		SET foreign_key_checks = off; CREATE TABLE early (late int REFERENCES late); RESET foreign_key_checks`,
		[][2]string{{"INSERT INTO child VALUES (3, 'c')", "23503"}, {"INSERT INTO child VALUES (1, 'a')", "23505"}, {"INSERT INTO child VALUES (1, 'x')", "23514"},
			{"DELETE FROM parent WHERE id = 1; TABLE child", "2|b"}, {"INSERT INTO early VALUES (1)", "23503"},
			{"CREATE TABLE late (id int PRIMARY KEY); INSERT INTO late VALUES (1); INSERT INTO early VALUES (1) RETURNING *", "1"}}},
	"sequences": {`CREATE SEQUENCE idle START 5; ALTER SEQUENCE idle START 9; CREATE SEQUENCE set; SELECT setval('set', 40);
		CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES; TRUNCATE t RESTART IDENTITY; CREATE SEQUENCE s; CREATE TABLE u (id int DEFAULT nextval('s'));
		ALTER SEQUENCE s RENAME TO renamed; BEGIN; INSERT INTO u DEFAULT VALUES; ROLLBACK; SELECT nextval('renamed')`,
		[][2]string{{"SELECT nextval('idle'), nextval('set')", "5|41"}, {"INSERT INTO t DEFAULT VALUES RETURNING id", "1"}, {"INSERT INTO u DEFAULT VALUES RETURNING id", "3"}}},
	"enums and comments": {`CREATE TABLE t (n int); CREATE TYPE size AS ENUM ('small', 'large'); ALTER TABLE t ADD s size DEFAULT 'large';
		INSERT INTO t VALUES (1, 'small'), (2, DEFAULT); CREATE MATERIALIZED VIEW m AS SELECT max(s) FROM t WHERE s >= 'small'::size; COMMENT ON COLUMN t.s IS 'fit'`,
		[][2]string{{"TABLE m", "large"}, {"TABLE freshet.comments", "column|t|s|fit"}, {"DROP TYPE size", "2BP01"}}},
}

func (s survival) check(c *client) {
	c.t.Helper()
	for _, check := range s.checks {
		got, err := c.try(c.t.Context(), check[0])
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != check[1] {
			c.t.Errorf("%s: got %q (%v), want %q", check[0], got, err, check[1])
		}
	}
}

func TestDefinitionsKeepTheirMeaningAcrossARestart(t *testing.T) {
	for name, s := range survivals {
		t.Run(name, func(t *testing.T) {
			disk := vfs.NewCrashableMem()
			c := connect(t, openEngine(t, Options{DataDir: "data", Workers: 2, Memory: 1, Testing: Testing{FS: disk, SmallBuffers: true}}))
			c.run(s.sql)
			crashed := disk.CrashClone(vfs.CrashCloneCfg{})
			s.check(c)
			s.check(connect(t, openEngine(t, Options{DataDir: "data", Workers: 3, Testing: Testing{FS: crashed, StepRows: 1}})))
		})
	}
}

func TestADirectoryOfPlainStatementsCanBeAltered(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	if err := os.CopyFS(options.DataDir, os.DirFS("testdata/format1")); err != nil {
		t.Fatal(err)
	}
	e := openEngine(t, options)
	c := connect(t, e)
	want := c.run("TABLE joined")
	c.run("ALTER TABLE kinds RENAME day TO date; ALTER TABLE kinds DROP b; ALTER TABLE kinds RENAME TO sorts")
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, openEngine(t, options))
	c.expect("TABLE joined", want)
	c.expect("INSERT INTO sorts (id) VALUES (7) RETURNING money", "1.50")
}

func TestSubscriptionsUnderAlter(t *testing.T) {
	e := openEngine(t, Options{})
	c := connect(t, e)
	c.run("CREATE TABLE t (a int, b int); CREATE VIEW p AS SELECT a FROM t; CREATE MATERIALIZED VIEW m AS SELECT sum(a) FROM p; INSERT INTO t VALUES (1, 1)")
	view, query, table := subscribe(t, e, "SUBSCRIBE m"), subscribe(t, e, "SUBSCRIBE (SELECT a FROM t)"), subscribe(t, e, "SUBSCRIBE t")
	view.expect("1|1")
	query.expect("1|1")
	c.run("ALTER TABLE t ADD c int DEFAULT 3; INSERT INTO t VALUES (2)")
	view.expect("-1|1", "1|3")
	query.expect("1|2")
	requireError(t, receive(t, table.ended), sqlerr.ObjectNotInPrerequisiteState, "has changed")
	c.expectError("ALTER TABLE t ADD UNIQUE (c), DROP b", sqlerr.UniqueViolation, "could not create")
	c.run("INSERT INTO t VALUES (3)")
	view.expect("-1|3", "1|6")
	query.expect("1|3")
	c.run("ALTER TABLE t DROP b; INSERT INTO t VALUES (4)")
	view.expect("-1|6", "1|10")
	requireError(t, receive(t, query.ended), sqlerr.ObjectNotInPrerequisiteState, "has changed")
	c.run("CREATE OR REPLACE VIEW p AS SELECT -a AS a FROM t")
	view.expect("-1|10", "1|-10")
}

func TestRebuildingLeavesNoOperatorBehind(t *testing.T) {
	e := openEngine(t, Options{})
	c := connect(t, e)
	count := func() int {
		operators, err := e.Operators()
		if err != nil {
			t.Fatal(err)
		}
		return len(operators)
	}
	empty := count()
	c.run(`CREATE TABLE a (k int, x int); CREATE TABLE b (k int); INSERT INTO a VALUES (1, 1), (1, 1); INSERT INTO b VALUES (1);
		CREATE MATERIALIZED VIEW first AS SELECT x FROM a JOIN b USING (k); CREATE MATERIALIZED VIEW second AS SELECT k FROM b JOIN b AS other USING (k)`)
	built := count()
	c.expectError("ALTER TABLE a ADD y int NOT NULL", sqlerr.NotNullViolation, "contains null values")
	if c.run("ALTER TABLE a ADD y int; ALTER TABLE a DROP y"); count() != built {
		t.Errorf("%d operators became %d", built, count())
	}
	c.expect("DROP MATERIALIZED VIEW first; ALTER TABLE b ADD z int; INSERT INTO b VALUES (1); TABLE second", "1 1 1 1")
	if c.run("DROP TABLE a, b CASCADE"); count() != empty {
		t.Errorf("%d operators are left, of which %d were there at first", count(), empty)
	}
}

// The sink stops at a state with a repeated key and a NULL, which the table forbids by the time of the restart.
func TestASinkThatIsBehindAnAlterDeliversEachChangeOnce(t *testing.T) {
	options := Options{DataDir: filepath.Join(t.TempDir(), "data"), BaseDir: t.TempDir()}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run(`CREATE TABLE t (gone int, id int); CREATE TABLE u (n int); INSERT INTO t (id) VALUES (1), (NULL); INSERT INTO u VALUES (1), (2);
		CREATE SINK k FROM (SELECT n FROM u WHERE n NOT IN (SELECT id FROM t)) INTO FILE 'out.csv'; SYNC; ALTER SINK k PAUSE;
		DELETE FROM t WHERE id IS NULL; ALTER TABLE t DROP gone, ADD PRIMARY KEY (id); INSERT INTO u VALUES (3)`)
	c.expectError("CREATE SINK whole FROM u INTO FILE 'u.csv'; ALTER TABLE u ADD m int", sqlerr.FeatureNotSupported, "sends whole")
	c.run("CREATE VIEW v AS SELECT n FROM u WHERE n = 2; CREATE SINK of_view FROM v INTO FILE 'v.csv'")
	c.awaitRows("SELECT rows_written FROM freshet.sinks WHERE name = 'of_view'", "1")
	c.run("CREATE OR REPLACE VIEW v AS SELECT n, 2 AS more FROM u WHERE n < 2")
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	connect(t, openEngine(t, options)).run("ALTER SINK k RESUME; SYNC")
	for file, want := range map[string]string{"out.csv": "[1,2 1,3]", "v.csv": "[1,2 -1,2 1,1]"} {
		content, err := os.ReadFile(filepath.Join(options.BaseDir, file))
		if err != nil {
			t.Fatal(err)
		}
		var changes []string
		for _, line := range strings.Fields(string(content))[1:] {
			changes = append(changes, strings.SplitN(line, ",", 2)[1])
		}
		if got := fmt.Sprint(changes); got != want {
			t.Errorf("%s has %s", file, content)
		}
	}
}

func TestAPreparedWriteFollowsItsTableAndSettings(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE SCHEMA s; CREATE TABLE t (a int); CREATE TABLE s.t (a int DEFAULT 9)")
	statements, _ := Parse("INSERT INTO t DEFAULT VALUES")
	prepared, err := c.Prepare(context.Background(), statements[0], nil)
	for _, change := range []string{"SELECT", "ALTER TABLE t ADD b int DEFAULT 2, ALTER a SET DEFAULT 1", "SET search_path = s"} {
		if c.run(change); err == nil {
			_, err = c.Execute(context.Background(), prepared, nil, c)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	c.expect("SELECT a, b FROM public.t UNION ALL SELECT a, 0 FROM t", "1|2 |2 9|0")
}

func TestAPartKeepsTheDialectOfTheStatementThatMadeIt(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	e := openEngine(t, options)
	c := connect(t, e)
	c.run("CREATE TABLE t (a int CHECK (a <> ALL ('{7}'))); SET dialect = 'mysql'")
	c.run("ALTER TABLE `t` ADD CHECK (`a` DIV 10 = 0); CREATE VIEW v AS SELECT `a` DIV 2 FROM `t`")
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	c = connect(t, openEngine(t, options))
	c.expectError("INSERT INTO t VALUES (7)", sqlerr.CheckViolation, `"t_a_check"`)
	c.expectError("INSERT INTO t VALUES (10)", sqlerr.CheckViolation, `"t_a_check1"`)
	c.expect("INSERT INTO t VALUES (9); TABLE v", "4")
}

func TestCopyLeavesOutGeneratedColumns(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE TABLE t (a int, twice int GENERATED ALWAYS AS (2 * a) STORED, b text); INSERT INTO t (a, b) VALUES (4, 'x')")
	c.expect("COPY t TO STDOUT", "4|x")
}
