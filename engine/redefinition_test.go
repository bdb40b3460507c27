package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestTransactionsConflictOnlyOverDefinitionsThatMeet(t *testing.T) {
	for _, c := range []struct {
		mine, theirs string
		failure      sqlerr.Code
		query, want  string
	}{
		{"CREATE TABLE a (id serial); INSERT INTO a DEFAULT VALUES", "CREATE TABLE b (id serial); INSERT INTO b VALUES (7)", "", "TABLE a UNION ALL TABLE b", "1 7"},
		{"CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t; TABLE v", "INSERT INTO t VALUES (2, 5)", "", "TABLE v", "15"},
		{"ALTER TABLE t ADD m int DEFAULT 3", "INSERT INTO t VALUES (2, 5)", "", "TABLE t", "1|10|3 2|5|3"},
		{"ALTER TABLE t ADD CHECK (n > 5)", "INSERT INTO t VALUES (2, 5)", sqlerr.CheckViolation, "TABLE t", "1|10 2|5"},
		{"CREATE TABLE a ()", "CREATE VIEW a AS SELECT 1", sqlerr.SerializationFailure, "TABLE a", "1"},
		{"DROP TABLE t", "CREATE MATERIALIZED VIEW v AS TABLE t", sqlerr.SerializationFailure, "TABLE v", "1|10"},
		{"CREATE MATERIALIZED VIEW v AS TABLE t", "ALTER TABLE t DROP n", sqlerr.SerializationFailure, "TABLE t", "1"},
		{"CREATE TABLE s.a ()", "DROP SCHEMA s", sqlerr.SerializationFailure, "SHOW TABLES", "t"},
		{"DROP SCHEMA s", "CREATE TABLE s.a ()", sqlerr.SerializationFailure, "SHOW TABLES", "s.a t"},
	} {
		t.Run(c.mine, func(t *testing.T) {
			options := Options{DataDir: t.TempDir(), Workers: 2}
			e := openEngine(t, options)
			mine, theirs := connect(t, e), connect(t, e)
			theirs.run("CREATE SCHEMA s; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10)")
			mine.run("BEGIN; " + c.mine)
			if theirs.run(c.theirs); c.failure == "" {
				mine.run("COMMIT")
			} else {
				mine.expectError("COMMIT", c.failure, "")
			}
			mine.expect(c.query, c.want)
			mine.restart(options).expect(c.query, c.want)
		})
	}
}

func TestAMigrationIsOneEpochToSubscribersOrNone(t *testing.T) {
	e := openEngine(t, Options{Workers: 2})
	mine, theirs := connect(t, e), connect(t, e)
	mine.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t; INSERT INTO t VALUES (1, 1)")
	named, unnamed := subscribe(t, e, "SUBSCRIBE total"), subscribe(t, e, "SUBSCRIBE (SELECT sum(n) FROM t)")
	expect := func(changes ...string) {
		t.Helper()
		named.expect(changes...)
		unnamed.expect(changes...)
	}
	expect("1|1")
	const migration = `BEGIN; INSERT INTO t VALUES (2, 10); ALTER TABLE t ADD m int DEFAULT 100; UPDATE t SET n = n + m WHERE id = 1;
		CREATE UNIQUE INDEX ON t (n); INSERT INTO t VALUES (3, 1000)`
	mine.run(migration)
	theirs.run("INSERT INTO t VALUES (4, 1000)")
	expect("-1|1", "1|1001")
	before, err := e.Operators()
	mine.expectError("COMMIT", sqlerr.UniqueViolation, "")
	if after, _ := e.Operators(); err != nil || len(after) != len(before) {
		t.Errorf("%d operators became %d: %v", len(before), len(after), err)
	}
	theirs.run("DELETE FROM t WHERE id = 4")
	expect("-1|1001", "1|1")
	mine.run(migration + "; COMMIT")
	expect("-1|1", "1|1111")
}

func TestConnectorsStartWhenTheirTransactionCommits(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in.csv"), "n\n1\n2\n")
	c := connect(t, openEngine(t, Options{BaseDir: dir}))
	const script = `BEGIN; CREATE SOURCE s FROM FILES 'in.csv'; CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM s;
		CREATE SINK k FROM total INTO FILE 'out.csv'`
	c.expectError(script+"; TABLE total", sqlerr.ObjectNotInPrerequisiteState, "commits")
	c.expectError("ROLLBACK; "+script+"; CREATE SINK twin FROM s INTO FILE 'out.csv'; COMMIT", sqlerr.ObjectInUse, "already writes")
	if _, err := os.Stat(filepath.Join(dir, "out.csv")); err == nil {
		t.Error("a sink that was rolled back has written")
	}
	c.expect("SELECT name FROM freshet.sources", "")
	c.expect(script+"; COMMIT; SYNC; TABLE total", "3")
	if written, err := os.ReadFile(filepath.Join(dir, "out.csv")); err != nil || strings.Count(string(written), "\n") != 2 {
		t.Errorf("the sink wrote %q, %v", written, err)
	}
}

func TestATransactionMovesOnToReadASourceThatLoadsAfterItBegan(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in.csv"), "n\n1\n2\n")
	e := openEngine(t, Options{BaseDir: dir, Deferred: true})
	mine, theirs := connect(t, e), connect(t, e)
	mine.run("CREATE SOURCE s FROM FILES 'in.csv'; CREATE SOURCE other FROM FILES 'in.csv'; CREATE TABLE t (n int)")
	mine.run("BEGIN; INSERT INTO t VALUES (2); SAVEPOINT p; CREATE MATERIALIZED VIEW v AS SELECT n FROM s JOIN t USING (n)")
	mine.expect("TABLE v", "2")
	mine.expect("ROLLBACK TO p; TABLE t", "2")
	theirs.run("INSERT INTO t VALUES (1)")
	mine.expectError("TABLE other", sqlerr.SerializationFailure, "")
	mine.expectError("ROLLBACK TO p", sqlerr.InvalidSavepoint, "")
}

func TestEveryFollowedRelationResumesAfterARestart(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	c := connect(t, openEngine(t, options))
	c.run("CREATE TABLE t (n int); CREATE MATERIALIZED VIEW v AS SELECT n FROM t; INSERT INTO t VALUES (1)")
	since := map[string]string{}
	for _, name := range []string{"t", "v"} {
		since[name], _, _ = strings.Cut(c.run("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE "+name+"; FETCH 1 c"), "|")
		c.run("COMMIT")
	}
	c.run("INSERT INTO t VALUES (2); DELETE FROM t WHERE n = 1")
	c = c.restart(options)
	for name, at := range since {
		s := subscribe(t, c.engine, "SUBSCRIBE "+name+" AFTER "+at)
		s.expect("1|2")
		s.expect("-1|1")
	}
	c = c.restart(options)
	c.run("ALTER TABLE t ADD m int")
	c.restart(options).expectError("SUBSCRIBE t AFTER "+since["t"], sqlerr.ObjectNotInPrerequisiteState, "older")
}

func TestATransactionFillsViewsOfViewsOnce(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE TABLE t (a int); INSERT INTO t VALUES (1); BEGIN; CREATE MATERIALIZED VIEW m AS SELECT a + 1 AS a FROM t;
		CREATE INDEX ON m (a); CREATE MATERIALIZED VIEW total AS SELECT sum(a) FROM m`)
	c.expect("SELECT * FROM m, total WHERE a = 2", "2|2")
	c.expect("COMMIT; BEGIN; ALTER TABLE t ADD b int; TABLE total", "2")
}

func TestAKeyThatIsNotValidSparesTheTransactionsEarlierRows(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	const script = `BEGIN; CREATE TABLE p (a int PRIMARY KEY); CREATE TABLE c (a int); INSERT INTO c VALUES (9);
		ALTER TABLE c ADD FOREIGN KEY (a) REFERENCES p INITIALLY DEFERRED NOT VALID;`
	c.expectError(script+"INSERT INTO c VALUES (8); COMMIT", sqlerr.ForeignKeyViolation, "")
	c.run(script + "COMMIT")
}
