package endtoend

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
)

// apply runs a script, as job.sql, on the data directory that serve uses.
func apply(t *testing.T, dir, script string, status int, flags ...string) (results, notices string) {
	t.Helper()
	Write(t, dir+"/job.sql", script)
	p := Freshet(t, dir, append([]string{"run", "job.sql", "--data", "freshet-data", "--format", "csv"}, flags...)...).Exits(status)
	return p.Stdout.String(), p.Stderr.String()
}

func TestAnEditedScriptReplacesViewsAndRefusesConnectors(t *testing.T) {
	t.Parallel()
	const script = `CREATE TABLE log (n int); CREATE INDEX ON log (n); CREATE SCHEMA other; CREATE TYPE mood AS ENUM ('ok');
CREATE ROLE reader LOGIN PASSWORD 'p'; CREATE SECRET token AS 'x'; CREATE SEQUENCE ids; GRANT SELECT ON log TO reader;
CREATE SOURCE s
  FROM FILES 'a.csv';
CREATE FUNCTION scaled(n bigint) RETURNS bigint RETURN n * 1;
CREATE MATERIALIZED VIEW big AS SELECT scaled(n) AS n FROM s WHERE n > :least;
CREATE SINK changes FROM big INTO FILE 'out.csv';
`
	dir := Directory(t, "a.csv", "n\n1\n2\n", "b.csv", "n\n3\n")
	apply(t, dir, script+"CREATE VIEW old AS SELECT 1", 0, "--set", "least=1")
	respelled := strings.NewReplacer("CREATE SOURCE s", "create /* again */ source if not exists S", "CREATE MAT", "CREATE OR REPLACE MAT").Replace(script)
	results, notices := apply(t, dir, respelled+"SELECT count(*) FROM pg_indexes WHERE tablename = 'log'; TABLE old", 0, "--set", "least=0")
	Equal(t, "results", results, "count\n1\n?column?\n1\n")
	Contains(t, notices, `view "old" is no longer in the script`)
	Equal(t, "leftovers", fmt.Sprint(strings.Count(notices, "no longer")), "1")
	Equal(t, "the sink", withoutTimes(Read(t, dir+"/out.csv")), "_time,_diff,n\nT,1,2\nT,1,1\n")

	moved := strings.NewReplacer("a.csv", "b.csv", "n * 1", "n * 10").Replace(script)
	_, notices = apply(t, dir, "INSERT INTO log VALUES (1);\n"+moved, 1, "--set", "least=0")
	Contains(t, notices, `job.sql:4: ERROR: source "s" exists with another definition`, "-   FROM FILES 'a.csv'", "+   FROM FILES 'b.csv'", "DROP SOURCE s")
	_, notices = apply(t, dir, "CREATE TABLE IF NOT EXISTS log (n bigint)", 1)
	Contains(t, notices, `table "log" exists with another definition`, "ALTER TABLE log")
	results, _ = apply(t, dir, "DROP SOURCE s CASCADE;"+strings.Replace(moved, "out.csv", "new.csv", 1)+"TABLE big; TABLE log", 0, "--set", "least=0")
	Equal(t, "results", results, "n\n30\nn\n")
}

func TestAMovedScriptSaysWhichPathsItKeeps(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE s FROM FILES 'in/'; CREATE SINK k FROM s INTO FILE 'out.csv'; TABLE s"
	dir := Directory(t, "old/job.sql", script, "old/in/a.csv", "n\n1\n", "new/job.sql", script, "new/in/a.csv", "n\n2\n")
	for _, run := range [][2]string{{"old", "0"}, {"old", "0"}, {"new", "2"}} {
		p := Freshet(t, dir, "run", run[0]+"/job.sql", "--data", "data", "--format", "csv").Exits(0)
		Equal(t, "results", p.Stdout.String(), "n\n1\n")
		Equal(t, p.Stderr.String(), fmt.Sprint(strings.Count(p.Stderr.String(), "keeps the path "+dir+"/old/")), run[1])
	}
}

func TestATableMadeAnewEmptiesNoOtherTable(t *testing.T) {
	t.Parallel()
	const script = `CREATE TABLE a (n int); CREATE TABLE b (n int); INSERT INTO a VALUES (0); TRUNCATE a, b; INSERT INTO a VALUES (1); INSERT INTO b VALUES (2);`
	dir := t.TempDir()
	apply(t, dir, script, 0)
	results, _ := apply(t, dir, "DROP TABLE a;"+script+"TABLE b", 0)
	Equal(t, "the table that stayed", results, "n\n2\n")
	results, _ = apply(t, dir, "DROP TABLE a, b;"+script+"TABLE a; TABLE b", 0)
	Equal(t, "both made anew", results, "n\n1\nn\n2\n")
}

func TestAChangedPasswordIsRefusedAndNotShown(t *testing.T) {
	t.Parallel()
	const script = "CREATE SOURCE hook (n int) FROM WEBHOOK WITH (token = 'first-word');"
	dir := Directory(t, "same.sql", script, "other.sql", strings.Replace(script, "first", "second", 1))
	for range 2 {
		Serve(t, dir, "--init", "same.sql").Stop()
	}
	refused := Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "off", "--init", "other.sql").Exits(1).Stderr.String()
	Contains(t, refused, "A password or key differs")
	Equal(t, "passwords shown", fmt.Sprint(strings.Count(refused, "-word")), "0")
}

func TestWritesOfAScriptRunOnce(t *testing.T) {
	t.Parallel()
	const script = `CREATE TABLE t (n int); INSERT INTO t VALUES (1); INSERT INTO t VALUES (1);
ALTER TABLE t ADD note text; UPDATE t SET n = 0 WHERE n = 1000;
CREATE TABLE scratch (n int); CREATE VIEW over AS TABLE scratch; DROP TABLE scratch CASCADE;
CREATE TABLE draft (n int); ALTER TABLE draft RENAME TO final;
BEGIN; INSERT INTO t SELECT 0 FROM generate_series(1, 300); COMMIT;
BEGIN; INSERT INTO t VALUES (10); SAVEPOINT s; INSERT INTO t VALUES (7); ROLLBACK TO s; COMMIT;
PREPARE put AS INSERT INTO t VALUES ($1); EXECUTE put(20);
COPY t (n) FROM STDIN;
100
\.
BEGIN; INSERT INTO t VALUES (5); SELECT count(*), sum(n) FROM t; ROLLBACK;
`
	dir := t.TempDir()
	expect := func(script, want string, flags ...string) {
		t.Helper()
		results, _ := apply(t, dir, script, 0, flags...)
		Equal(t, "results", results, want)
	}
	expect(script, "count,sum\n306,137\n")
	expect("INSERT INTO t VALUES (1000);"+script+"SHOW TABLES", "count,sum\n307,1137\nname\nfinal\nt\n")
	expect("insert into t values(1); -- a third\n"+script, "count,sum\n308,1138\n")
	expect("INSERT INTO t VALUES (1); SELECT count(*) FROM t", "count\n308\n", "--rerun")
	for _, want := range []string{"309", "310"} {
		piped := Command(dir, Binary, "run", "-", "--data", "freshet-data", "--format", "csv")
		piped.Stdin = strings.NewReader("INSERT INTO t VALUES (1); SELECT count(*) FROM t")
		Equal(t, "standard input", Start(t, piped).Exits(0).Stdout.String(), "count\n"+want+"\n")
	}
	expect("DROP TABLE t;"+script, "count,sum\n306,137\n")
}

func TestAKilledScriptNeitherLosesNorRepeatsAWrite(t *testing.T) {
	t.Parallel()
	const writes = 200
	script := "CREATE TABLE t (n int);\n"
	for i := range writes {
		script += fmt.Sprintf("INSERT INTO t VALUES (%d) RETURNING 'wrote ' || n;\n", i)
		script += fmt.Sprintf("BEGIN; INSERT INTO t VALUES (-1 - %d); COMMIT;\n", i)
	}
	dir := Directory(t, "init.sql", script)
	for range 4 {
		p := Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--http", "off", "--init", "init.sql")
		Eventually(func() bool { return p.Stdout.String() != "" || strings.Contains(p.Stderr.String(), "ready") })
		p.Kill()
	}
	Serve(t, dir, "--init", "init.sql").Connect(t).Expect("SELECT count(*), count(DISTINCT n) FROM t", fmt.Sprintf("%d|%[1]d", 2*writes))
}

func TestInitAdoptsADatabaseThatHasNoReceipts(t *testing.T) {
	t.Parallel()
	const script = "CREATE TABLE t (n int); INSERT INTO t VALUES (1);"
	dir := Directory(t, "init.sql", script+"CREATE TABLE u (n int); INSERT INTO u VALUES (2)")
	apply(t, dir, script, 0, "--rerun")
	for range 2 {
		s := Serve(t, dir, "--init", "init.sql")
		s.Connect(t).Expect("SELECT * FROM t, u", "1|2")
		s.Stop()
	}
	Write(t, dir+"/freshet-data/INIT.unfinished", "")
	Contains(t, Freshet(t, dir, "serve", "--listen", "127.0.0.1:0", "--init", "init.sql").Exits(1).Stderr.String(), "--init was cut short")
}
