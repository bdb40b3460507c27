package endtoend

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/freshet-db/freshet/internal/testserver"
)

// restrictKey is the line of a dump that differs from run to run.
var restrictKey = regexp.MustCompile(`(?m)^(\\(un)?restrict|-- Dumped from) .*\n`)

func (d database) dump(t *testing.T, args ...string) string {
	t.Helper()
	p := start(t, command("", testserver.Program(t, "pg_dump"), append(args, string(d))...)).exits(0)
	equal(t, "pg_dump's errors", p.stderr.String(), "")
	return restrictKey.ReplaceAllString(p.stdout.String(), "")
}

// contents has the columns and the sorted rows of each of the user's relations.
func (d database) contents(t *testing.T) string {
	t.Helper()
	c, all := d.connect(t), ""
	relations := c.query("SELECT oid::regclass::text FROM pg_class WHERE oid > 16384 AND relkind IN ('r', 'v', 'm') ORDER BY 1")
	for relation := range strings.SplitSeq(relations, "\n") {
		all += relation + "\n" + c.query("SELECT to_json(whole.*)::text COLLATE \"C\" FROM "+relation+" whole ORDER BY 1") + "\n"
	}
	return all + c.query("SELECT schemaname, sequencename, last_value FROM pg_sequences ORDER BY 1, 2")
}

// emptied returns a new database on the same PostgreSQL, which has the same roles.
func (d database) emptied(t *testing.T, name string) database {
	d.connect(t).query("CREATE DATABASE " + name)
	return database(strings.Replace(string(d), "/freshet?", "/"+name+"?", 1))
}

const shopRoles = "CREATE ROLE clerk LOGIN; CREATE ROLE auditors;"

// restoresEverywhere loads a dump into PostgreSQL and into another Freshet, and returns the latter.
func restoresEverywhere(t *testing.T, dump, want string, postgres database) database {
	t.Helper()
	again := serve(t, t.TempDir()).database
	again.load(t, shopRoles)
	for _, restored := range []database{postgres, again} {
		restored.load(t, dump)
		sameLines(t, "the restored contents", restored.contents(t), want)
	}
	return again
}

func TestDumpsRestoreIntoPostgresAndFreshet(t *testing.T) {
	t.Parallel()
	postgres := database(testserver.PostgresAsFreshet(t))
	postgres.load(t, catalogScript(t, "shop.sql"))

	t.Run("one of everything", func(t *testing.T) {
		ours := serve(t, t.TempDir()).database
		ours.load(t, catalogScript(t, "shop.sql"))
		dump, theirs := ours.dump(t), postgres.dump(t)
		// PostgreSQL spells out the casts that it has added.
		sameLines(t, "the dump", dump, strings.Replace(theirs, "(1)::numeric", "1", 1))
		sameLines(t, "a dump of the restored dump", restoresEverywhere(t, dump, postgres.contents(t), postgres.emptied(t, "shop")).dump(t), dump)

		archive := filepath.Join(t.TempDir(), "archive")
		postgres.dump(t, "--format=custom", "--file="+archive)
		ours.load(t, "DELETE FROM archive.notes")
		start(t, command("", testserver.Program(t, "pg_restore"), "--clean", "--single-transaction", "--dbname="+string(ours), archive)).exits(0)
		sameLines(t, "PostgreSQL's archive", ours.contents(t), postgres.contents(t))
	})
	t.Run("after renames and new columns", func(t *testing.T) {
		ours, theirs := serve(t, t.TempDir()).database, postgres.emptied(t, "changed")
		ours.load(t, catalogScript(t, "changed.sql"))
		theirs.load(t, catalogScript(t, "changed.sql")+"DROP VIEW whole_rows")
		restoresEverywhere(t, ours.dump(t), ours.contents(t), postgres.emptied(t, "restored"))
		// In PostgreSQL a whole row gains its table's new columns.
		ours.load(t, "DROP VIEW whole_rows")
		sameLines(t, "the contents", ours.contents(t), theirs.contents(t))
	})
	t.Run("a source as a table", func(t *testing.T) {
		ours := serve(t, directory(t, "parts.csv", "id,at\n1,2024-01-01 10:00\n2,2024-01-01 10:01\n")).database
		ours.load(t, `CREATE SOURCE parts (id int PRIMARY KEY, at timestamp) FROM FILES 'parts.csv';
			CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM parts; CREATE SINK copied FROM counted INTO FILE 'counted.csv';`)
		restoresEverywhere(t, ours.dump(t), ours.contents(t), postgres.emptied(t, "parts"))

		ours.load(t, `CREATE MATERIALIZED VIEW hourly WITH (retain = '1 hour') AS SELECT window_start, count(try_cast(id, 'int2')) FROM tumble(parts, at, '1 hour') GROUP BY 1;
			CREATE TABLE t (a int, "b c" text); INSERT INTO t VALUES (1, 'Ab');
			SET dialect = mysql;
			CREATE VIEW from_mysql AS SELECT IF(a, concat(a, 'x'), NULL) AS c, a DIV 2 AS d, a + '1' AS e FROM t;`)
		again := serve(t, t.TempDir()).database
		again.load(t, ours.dump(t))
		sameLines(t, "views that only Freshet can have", again.contents(t), ours.contents(t))
	})
}

func TestConformanceChinookLoadsAndDumps(t *testing.T) {
	data := os.Getenv("FRESHET_TEST_DATA")
	if data == "" {
		t.Skip("set FRESHET_TEST_DATA to the directory that holds chinook/, as make conformance does")
	}
	t.Parallel()
	script, databaseLines := read(t, filepath.Join(data, "chinook/Chinook_PostgreSql.sql")), regexp.MustCompile(`(?m)^(DROP DATABASE|CREATE DATABASE|\\c) .*$`)
	if lines := databaseLines.FindAllString(script, -1); len(lines) != 3 {
		t.Fatalf("the lines about databases are %q", lines)
	}
	ours, theirs := serve(t, t.TempDir()).database, database(testserver.PostgresAsFreshet(t))
	for _, d := range []database{ours, theirs} {
		d.load(t, databaseLines.ReplaceAllString(script, ""))
	}
	ours.connect(t).expect("SELECT count(*) FROM track", "3503")
	sameLines(t, "the contents", ours.contents(t), theirs.contents(t))
	sameLines(t, "psql's description", ours.session(t, `\d+ public.*`), theirs.session(t, `\d+ public.*`))
	sameLines(t, "the schema's dump", ours.dump(t, "--schema-only"), theirs.dump(t, "--schema-only"))
	restoresEverywhere(t, ours.dump(t), theirs.contents(t), theirs.emptied(t, "restored"))
}
