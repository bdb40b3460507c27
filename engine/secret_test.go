package engine

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/sql/sqlerr"
)

// The option null shows what a connector was given: a field with that text becomes NULL.
func TestAConnectorGetsItsSecretAndNothingShowsIt(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in.csv"), "x\nhunter1\nhunter2\nhunter3\n")
	writeFile(t, filepath.Join(dir, "key"), "hunter3\n")
	t.Setenv("FRESHET_TEST_SECRET", "hunter2")
	options := Options{DataDir: filepath.Join(dir, "data"), BaseDir: dir}
	e := openEngine(t, options)
	c := connect(t, e)
	for i, from := range []string{"AS 'hunter1'", "FROM ENV 'FRESHET_TEST_SECRET'", "FROM FILE 'key'"} {
		c.run(fmt.Sprintf("CREATE SECRET k%d %s; CREATE SOURCE s%[1]d (x text) FROM FILES 'in.csv' WITH (null = SECRET k%[1]d)", i+1, from))
	}
	c.run("CREATE SECRET IF NOT EXISTS k1 AS 'other'; SYNC")
	c.expectError("CREATE SECRET k1 AS 'other'", sqlerr.DuplicateObject, `secret "k1" already exists`)
	if err := e.Close(); err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "in.csv"), "x\nhunter1\nhunter2\nhunter3\nhunter1\n")
	c = connect(t, openEngine(t, options))
	c.expect("SHOW SECRETS", "k1 k2 k3")
	for source, want := range map[string]string{"s1": "hunter2 hunter3", "s2": "hunter1 hunter3", "s3": "hunter1 hunter2"} {
		c.expect("SELECT DISTINCT x FROM "+source+" WHERE x IS NOT NULL ORDER BY x", want)
	}
	c.expect("SHOW CREATE SECRET k1", "k1|CREATE SECRET k1 AS '********'")
	if shown := c.run("SHOW CREATE SOURCE s1"); !strings.Contains(shown, "= SECRET public.k1") || strings.Contains(shown, "hunter") {
		t.Error(shown)
	}
	c.expectError("CREATE SOURCE bad FROM FILES 'in.csv' WITH (poll_interval = SECRET k1)", sqlerr.InvalidParameterValue, "********")
	c.expectError("CREATE SOURCE bad FROM FILES 'in.csv' WITH (null = SECRET k4)", sqlerr.UndefinedObject, `secret "k4" does not exist`)

	c.run("ALTER SECRET k1 FROM ENV 'FRESHET_TEST_UNSET'")
	c.expectError("SYNC SOURCE s1", sqlerr.ObjectNotInPrerequisiteState, "FRESHET_TEST_UNSET")
	c.run("ALTER SECRET k1 AS 'changed'")
	writeFile(t, filepath.Join(dir, "in.csv"), "x\nchanged\n")
	c.expect("SYNC SOURCE s1; SELECT x IS NULL FROM s1", "t")

	c.run("CREATE USER ann IN ROLE pg_create_connector; GRANT CREATE ON SCHEMA public TO ann")
	ann := connectAs(t, c.engine, "ann")
	const use = "CREATE SOURCE mine (x text) FROM FILES 'in.csv' WITH (null = SECRET k1)"
	ann.expectDenied(use, "ALTER SECRET k1 AS 'mine'", "DROP SECRET k1", "SHOW CREATE SECRET k1")
	c.run("GRANT USAGE ON SECRET k1 TO ann")
	ann.run(use)
	c.expectError("DROP SECRET k1", sqlerr.DependentObjectsStillExist, "other objects depend on it")
	c.expect("DROP SECRET k1 CASCADE; DROP SECRET IF EXISTS k1; SHOW SOURCES", "s2 s3")
}

func TestNoStatementTextOrErrorHoldsAPassword(t *testing.T) {
	c := connect(t, openEngine(t, Options{BaseDir: t.TempDir()}))
	for _, sql := range []string{
		"CREATE USER a PASSWORD 'hunter2'", "ALTER USER a ENCRYPTED PASSWORD /* c */ $x$hunter2$x$ LOGIN", "ALTER USER a PASSWORD U&'hunter2'",
		"CREATE USER b PASSWORD hunter2", `CREATE USER b PASSWORD "hunter2"`, "CREATE USER b PASSWORD 'hunter2", "CREATE USER b PASSWORD 'x' hunter2",
		"CREATE SECRET s AS E'hunter2'", "ALTER SECRET s AS 'hun'\n'ter2'", "CREATE SECRET t 'hunter2'", "CREATE SECRET t AS hunter2",
		"CREATE SOURCE s FROM FILES 's3://me:hunter2@bucket/x.csv'", "CREATE SOURCE s FROM FILES 'x://host/x.csv?a=1&token=hunter2'",
		"CREATE SOURCE s FROM FILES 'x.csv' WITH (password = 'hunter2', secret_key = hunter2)", "CREATE SOURCE s FROM FILES 'x.csv' WITH (password 'hunter2')",
		"CREATE SINK k FROM (SELECT 1 AS x) INTO FILE 'ftp://me:p/@hunter2@host/x.unknown'",
	} {
		statements, _ := Parse(sql)
		for _, statement := range statements {
			if _, err := Parse(statement.Text()); err != nil || strings.Contains(statement.Text(), "ter2") {
				t.Errorf("%s: its text is %s, %v", sql, statement.Text(), err)
			}
		}
		if _, err := c.try(t.Context(), sql); strings.Contains(fmt.Sprintf("%#v", err), "ter2") {
			t.Errorf("%s: %#v", sql, err)
		}
	}
}
