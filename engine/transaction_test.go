package engine

import (
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

func TestATransactionConflictsOnlyOverWhatItsClientSaw(t *testing.T) {
	for _, c := range []struct {
		name, mine, theirs string
		failure            sqlerr.Code
		want               string
	}{
		{"other keys", "UPDATE t SET n = n + 1 WHERE id = 1", "UPDATE t SET n = 0 WHERE id = 2", "", "1|11 2|0"},
		{"one key", "UPDATE t SET n = n + 1 WHERE id = 1; UPDATE t SET n = n * 2", "UPDATE t SET n = 0 WHERE id = 1", "", "1|2 2|40"},
		{"a count that changes", "UPDATE t SET n = 0 WHERE id = 1; DELETE FROM t WHERE n = 30", "INSERT INTO t VALUES (3, 30)", sqlerr.SerializationFailure, "1|10 2|20 3|30"},
		{"a read", "TABLE total; INSERT INTO u VALUES (1)", "DELETE FROM t WHERE id = 2", sqlerr.SerializationFailure, "1|10"},
		{"a read of its own write", "INSERT INTO t SELECT 3, count(*) FROM u; TABLE t", "INSERT INTO u VALUES (1)", sqlerr.SerializationFailure, "1|10 2|20"},
		{"a read of something else", "INSERT INTO t VALUES (3, 0); TABLE u", "DELETE FROM t", "", "3|0"},
		{"a new unique index", "INSERT INTO t VALUES (3, 10)", "CREATE UNIQUE INDEX ON t (n)", sqlerr.UniqueViolation, "1|10 2|20"},
		{"a key that is taken", "UPDATE t SET n = 0 WHERE id = 1; INSERT INTO t VALUES (3, 0)", "INSERT INTO t VALUES (3, 30)", sqlerr.UniqueViolation, "1|10 2|20 3|30"},
	} {
		t.Run(c.name, func(t *testing.T) {
			options := Options{DataDir: t.TempDir(), Workers: 2}
			e := openEngine(t, options)
			mine, theirs := connect(t, e), connect(t, e)
			theirs.run(`CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (n int);
				CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t; INSERT INTO t VALUES (1, 10), (2, 20)`)
			mine.run("BEGIN; " + c.mine)
			if theirs.run(c.theirs); c.failure == "" {
				mine.run("COMMIT")
			} else {
				mine.expectError("COMMIT", c.failure, "")
			}
			mine.expect("TABLE t", c.want)
			mine.expect("TABLE total", mine.run("SELECT sum(n) FROM t"))
			mine.restart(options).expect("TABLE t", c.want)
		})
	}
}

func TestAGroupIsOneTransaction(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run("CREATE TABLE t (id int PRIMARY KEY)")
	c.Group(true)
	c.expectError("INSERT INTO t VALUES (1); CREATE TABLE u (); INSERT INTO t VALUES (2); EXPLAIN TABLE t; INSERT INTO t VALUES (1)", sqlerr.UniqueViolation, "")
	if err := c.EndGroup(t.Context()); err != nil {
		t.Fatal(err)
	}
	c.expect("TABLE t", "")
	c.expect("SHOW TABLES", "t")
}

func TestWhatATransactionCallsAndExpandsHoldsAtCommit(t *testing.T) {
	const otherKey = "UPDATE t SET n = 5 WHERE id = 2"
	for _, c := range []struct {
		mine, theirs string
		conflicts    bool
	}{
		{"INSERT INTO t (id) VALUES (3) ON CONFLICT DO NOTHING RETURNING u, n", otherKey, false},
		{"UPDATE t SET u = gen_random_uuid() WHERE id = 1; SELECT u, random(), clock_timestamp() FROM t WHERE id = 1", otherKey, false},
		{"UPDATE t SET n = set_config('app.x', '1', false)::int WHERE id = 1; RESET app.x", otherKey, false},
		{"SELECT pg_try_advisory_xact_lock(id) FROM t WHERE n = 5; DELETE FROM t WHERE id = 1", otherKey, true},
		{"DELETE FROM t WHERE id = 1", "GRANT SELECT ON t TO PUBLIC; COMMENT ON TABLE t IS 'x'; CREATE INDEX ON t (n)", false},
		{"DELETE FROM t WHERE id IN (TABLE v)", "CREATE OR REPLACE VIEW v AS SELECT 2 AS id", true},
		{"DELETE FROM t WHERE id = f()", "CREATE OR REPLACE FUNCTION f() RETURNS int RETURN 2", true},
		{"SELECT count(*) FROM t; DROP TABLE t", "INSERT INTO t (id) VALUES (3)", true},
		{"ALTER SEQUENCE t_n_seq RESTART 3; INSERT INTO t (id) VALUES (3)", "INSERT INTO t (id) VALUES (4)", true},
	} {
		t.Run(c.mine, func(t *testing.T) {
			e := openEngine(t, Options{})
			mine, theirs := connect(t, e), connect(t, e)
			theirs.run(`CREATE TABLE t (id int PRIMARY KEY, u uuid DEFAULT gen_random_uuid(), n serial); INSERT INTO t (id) VALUES (1), (2);
				CREATE VIEW v AS SELECT 1 AS id; CREATE FUNCTION f() RETURNS int RETURN 1`)
			mine.run("BEGIN; " + c.mine)
			if theirs.run(c.theirs); c.conflicts {
				mine.expectError("COMMIT", sqlerr.SerializationFailure, "")
				return
			}
			mine.expect("COMMIT; SELECT coalesce(current_setting('app.x', true), '')", "")
		})
	}
}

func TestAQueryThatCannotBeRepeatedConflictsWithAnyChangeOfItsInputs(t *testing.T) {
	e := openEngine(t, Options{})
	mine, theirs := connect(t, e), connect(t, e)
	theirs.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 20000) g")
	for _, query := range []string{"SELECT id FROM t", "SELECT count(random()) FROM t, generate_series(1, 6)"} {
		mine.run("BEGIN; " + query + "; INSERT INTO u VALUES (1)")
		theirs.run("INSERT INTO u VALUES (2)")
		mine.run("COMMIT; BEGIN; " + query + "; INSERT INTO u VALUES (1)")
		theirs.run("UPDATE t SET n = n + 1 WHERE id = 2")
		mine.expectError("COMMIT", sqlerr.SerializationFailure, "")
	}
}

func TestACursorConflictsOnlyOverTheRowsThatWereFetched(t *testing.T) {
	e := openEngine(t, Options{})
	mine, theirs := connect(t, e), connect(t, e)
	theirs.run("CREATE TABLE t (id int PRIMARY KEY, n int); CREATE TABLE u (n int); INSERT INTO t SELECT g, 0 FROM generate_series(1, 5000) g")
	const begin = "BEGIN; DECLARE c CURSOR FOR SELECT * FROM t ORDER BY id; FETCH 2 c; INSERT INTO u VALUES (1)"
	mine.run(begin)
	theirs.run("UPDATE t SET n = 1 WHERE id = 5000")
	mine.run("COMMIT; " + begin)
	theirs.run("UPDATE t SET n = 1 WHERE id = 2")
	mine.expectError("COMMIT", sqlerr.SerializationFailure, "")
}
