package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// What PostgreSQL also has is compared with it in pgwire/testdata/privileges.sql.

func connectAs(t *testing.T, e *Engine, user string) *client {
	c := connect(t, e)
	c.run("SET SESSION AUTHORIZATION " + user)
	return c
}

func (c *client) expectDenied(statements ...string) {
	c.t.Helper()
	for _, sql := range statements {
		if _, err := c.try(c.t.Context(), sql); err == nil || sqlerr.From(err).Code != sqlerr.InsufficientPrivilege {
			c.t.Errorf("%s: got %v, want it denied", sql, err)
		}
	}
}

func TestConnectorsTakeAPrivilegeOfTheirOwn(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in.csv"), "x\n1\nprivate\n")
	e := openEngine(t, Options{BaseDir: dir})
	admin := connect(t, e)
	admin.run("CREATE USER ann; CREATE USER bob CREATEROLE; GRANT CREATE ON SCHEMA public TO ann, bob")
	ann, bob := connectAs(t, e, "ann"), connectAs(t, e, "bob")
	const source, sink = "CREATE SOURCE s (x int) FROM FILES 'in.csv'", "CREATE SINK k FROM (SELECT 1 AS x) INTO FILE 'out.csv'"
	ann.expectDenied(source, sink, "CREATE SECRET e FROM ENV 'FRESHET_TEST_UNSET'", "CREATE SECRET f FROM FILE 'in.csv'")
	admin.run("GRANT pg_create_connector TO ann")
	ann.run(source + ";" + sink + "; SYNC")
	bob.expectDenied("GRANT pg_create_connector TO bob", "GRANT ann TO bob", "ALTER ROLE ann PASSWORD 'mine'",
		"SELECT * FROM s", "SUBSCRIBE s", "SYNC SOURCE s", "SHOW CREATE SOURCE s", "SHOW CREATE SINK k", "ALTER SOURCE s PAUSE", "ALTER SINK k PAUSE",
		"DROP SOURCE s", "DROP SINK k", "ALTER SOURCE s OWNER TO bob", "SUBSCRIBE freshet.source_errors", "CREATE MATERIALIZED VIEW m AS TABLE freshet.source_errors")
	const visible = "SELECT (SELECT count(*) FROM freshet.sources), (SELECT count(*) FROM freshet.sinks), (SELECT max(record) FROM freshet.source_errors)"
	ann.expect(visible, "1|1|private")
	bob.expect(visible, "0|0|")
	ann.run("ALTER SOURCE s PAUSE")
	bob.run("SYNC")
	ann.run("ALTER SOURCE s RESUME; GRANT SELECT ON SOURCE s TO bob")
	bob.expect("SYNC SOURCE s; SELECT * FROM s", "1")
	bob.expect(visible, "1|0|")
	admin.run("ALTER SOURCE s OWNER TO bob")
	bob.expect(visible, "1|0|private")
	ann.expectDenied("SELECT * FROM s")
}

func TestARevokeEndsTheSubscriptionsThatItConcerns(t *testing.T) {
	e := openEngine(t, Options{})
	admin := connect(t, e)
	admin.run(`CREATE ROLE staff; CREATE USER ann IN ROLE staff; CREATE USER bob; CREATE TABLE t (x int); CREATE VIEW v AS TABLE t;
		ALTER VIEW v OWNER TO ann; GRANT SELECT ON t TO staff; GRANT SELECT ON t, v TO bob`)
	direct, through := subscribe(t, e, "SET ROLE ann; SUBSCRIBE t"), subscribe(t, e, "SET ROLE bob; SUBSCRIBE v")
	other := subscribe(t, e, "SET ROLE bob; SUBSCRIBE t")
	admin.run("REVOKE staff FROM ann")
	for _, s := range []*subscriber{direct, through} {
		requireError(t, receive(t, s.ended), sqlerr.InsufficientPrivilege, "permission denied for table t")
	}
	admin.run("INSERT INTO t VALUES (1)")
	other.expect("1|1")
}

func TestViewsAndSinksFollowOnlyWhatTheirOwnersMayRead(t *testing.T) {
	dir := t.TempDir()
	e := openEngine(t, Options{BaseDir: dir})
	admin := connect(t, e)
	admin.run("CREATE USER ann IN ROLE pg_create_connector; GRANT CREATE ON SCHEMA public TO ann; CREATE TABLE t (x text); GRANT SELECT ON t TO ann")
	ann := connectAs(t, e, "ann")
	ann.run(`CREATE FUNCTION top() RETURNS text LANGUAGE sql RETURN (SELECT max(x) FROM t); CREATE MATERIALIZED VIEW m AS TABLE t;
		CREATE MATERIALIZED VIEW f AS SELECT top(); CREATE MATERIALIZED VIEW n AS TABLE m; CREATE SINK k FROM m INTO FILE 'out.csv'; SYNC`)
	admin.run("REVOKE SELECT ON t FROM ann; INSERT INTO t VALUES ('private')")
	ann.expectDenied("TABLE m", "TABLE n", "TABLE f", "SUBSCRIBE m", "SYNC")
	delivered := func() bool {
		content, err := os.ReadFile(filepath.Join(dir, "out.csv"))
		return err == nil && strings.Contains(string(content), "private")
	}
	if delivered() {
		t.Error("the sink delivered a row that its owner may not read")
	}
	admin.run("GRANT SELECT ON t TO ann")
	if ann.expect("SYNC; TABLE n", "private"); !delivered() {
		t.Error("the sink did not catch up")
	}
}

func TestAWriterWhoMayNotReadLearnsNoRowAndSkipsNoForeignKey(t *testing.T) {
	e := openEngine(t, Options{})
	connect(t, e).run(`CREATE USER ann; CREATE TABLE p (x int PRIMARY KEY); CREATE TABLE t (x int CHECK (x > 0) REFERENCES p, y text);
		INSERT INTO t VALUES (NULL, 'private'); GRANT UPDATE ON t TO ann`)
	ann := connectAs(t, e, "ann")
	for _, sql := range []string{"UPDATE t SET x = 0", "PREPARE u AS UPDATE t SET x = 0; EXECUTE u"} {
		_, err := ann.try(t.Context(), sql)
		if requireError(t, err, sqlerr.CheckViolation, "t_x_check"); sqlerr.From(err).Detail != "" {
			t.Errorf("%s: %#v", sql, err)
		}
	}
	ann.expectDenied("SET foreign_key_checks = off; UPDATE t SET x = 5")
}

func TestRolesOwnersAndGrantsSurviveARestart(t *testing.T) {
	options := Options{DataDir: t.TempDir()}
	e := openEngine(t, options)
	connect(t, e).run(`CREATE ROLE staff; CREATE USER ann PASSWORD 'hunter2' IN ROLE staff; CREATE USER bob; ALTER ROLE freshet PASSWORD 'hunter2';
		GRANT CREATE ON SCHEMA public TO staff; GRANT CREATE ON DATABASE freshet TO bob; ALTER DEFAULT PRIVILEGES FOR ROLE ann GRANT SELECT ON TABLES TO bob;
		SET ROLE ann; CREATE TABLE t (x serial); CREATE VIEW v AS TABLE t; CREATE TABLE closed (); REVOKE ALL ON closed FROM ann, bob`)
	if err := e.store.Catalog(func(_ uint32, record []byte) error {
		if strings.Contains(string(record), "hunter2") {
			t.Errorf("a password is stored: %s", record)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	if err := cmp.Or(e.Close(), os.Chmod(options.DataDir, 0o755)); err != nil {
		t.Fatal(err)
	}
	e = openEngine(t, options)
	if info, err := os.Stat(options.DataDir); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the data directory is %v, %v", info.Mode(), err)
	}
	ann, bob := connectAs(t, e, "ann"), connectAs(t, e, "bob")
	ann.run("INSERT INTO t DEFAULT VALUES; CREATE TABLE later ()")
	bob.expect("CREATE SCHEMA own; TABLE later; TABLE v", "1")
	ann.expectDenied("TABLE closed")
	bob.expectDenied("DELETE FROM t", "DROP VIEW v", "CREATE TABLE u ()")
	if bob.expect("SHOW ROLES", "ann bob freshet staff"); !e.HasPassword() {
		t.Error("the superuser lost its password")
	}
}

func TestARevokeReachesAnOpenTransaction(t *testing.T) {
	e := openEngine(t, Options{})
	admin := connect(t, e)
	admin.run("CREATE ROLE staff; CREATE USER ann IN ROLE staff; CREATE TABLE t (x int); CREATE TABLE u (x int); GRANT SELECT ON t, u TO ann")
	ann := connectAs(t, e, "ann")
	for _, sql := range []string{"TABLE t", "DECLARE c CURSOR FOR TABLE t"} {
		admin.run("GRANT SELECT ON t TO ann")
		ann.run("BEGIN; TABLE t")
		admin.run("REVOKE SELECT ON t FROM ann")
		ann.run("TABLE u")
		ann.expectDenied(sql)
		ann.run("ROLLBACK")
	}
	ann.run("BEGIN; TABLE u")
	admin.run("REVOKE staff FROM ann")
	ann.expectError("SET ROLE staff", sqlerr.SerializationFailure, "")
	ann.run("ROLLBACK")

	admin.run("BEGIN; TABLE u; CREATE USER bob; GRANT SELECT ON t TO bob; SET ROLE bob")
	connect(t, e).run("CREATE TABLE unrelated ()")
	admin.expect("TABLE t; ROLLBACK; SHOW ROLES", "ann freshet staff")
}

func TestAnErrorShowsNoColumnThatAViewHides(t *testing.T) {
	c := connect(t, openEngine(t, Options{}))
	c.run(`CREATE ROLE r; CREATE TABLE t (id int, hidden text); INSERT INTO t VALUES (1, 'private');
		CREATE VIEW v AS SELECT id FROM t WHERE hidden <> ''; CREATE MATERIALIZED VIEW m AS SELECT 1 / (id - 1) FROM v; GRANT SELECT ON v, m TO r`)
	for role, shows := range map[string]bool{"freshet": true, "r": false} {
		for _, sql := range []string{"SUBSCRIBE (SELECT 1 / (id - 1) FROM v)", "TABLE m", "BEGIN; DECLARE c CURSOR FOR TABLE m; FETCH c"} {
			_, err := c.try(t.Context(), "ROLLBACK; SET ROLE "+role+"; "+sql)
			if requireError(t, err, sqlerr.DivisionByZero, ""); strings.Contains(sqlerr.From(err).Detail, "private") != shows {
				t.Errorf("%s as %s: %#v", sql, role, err)
			}
		}
	}
}
