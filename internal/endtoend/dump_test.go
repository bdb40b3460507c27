package endtoend

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/freshet-db/freshet/internal/testbinary"
	"github.com/freshet-db/freshet/internal/testserver"
)

// restrictKey is the line of a dump that differs from run to run.
var restrictKey = regexp.MustCompile(`(?m)^(\\(un)?restrict|-- Dumped from) .*\n`)

func dumpOf(t *testing.T, d Database, args ...string) string {
	t.Helper()
	p := Start(t, Command("", testserver.Program(t, "pg_dump"), append(args, string(d))...)).Exits(0)
	Equal(t, "pg_dump's errors", p.Stderr.String(), "")
	return restrictKey.ReplaceAllString(p.Stdout.String(), "")
}

// contents has the columns and the sorted rows of each of the user's relations.
func contents(t *testing.T, d Database) string {
	t.Helper()
	c, all := d.Connect(t), ""
	relations := c.Query("SELECT oid::regclass::text FROM pg_class WHERE oid > 16384 AND relkind IN ('r', 'v', 'm') ORDER BY 1")
	for relation := range strings.SplitSeq(relations, "\n") {
		all += relation + "\n" + c.Query("SELECT to_json(whole.*)::text COLLATE \"C\" FROM "+relation+" whole ORDER BY 1") + "\n"
	}
	return all + c.Query("SELECT schemaname, sequencename, last_value FROM pg_sequences ORDER BY 1, 2")
}

// emptied returns a new database on the same PostgreSQL, which has the same roles.
func emptied(t *testing.T, d Database, name string) Database {
	d.Connect(t).Query("CREATE DATABASE " + name)
	return Database(strings.Replace(string(d), "/freshet?", "/"+name+"?", 1))
}

const shopRoles = "CREATE ROLE clerk LOGIN; CREATE ROLE auditors;"

// restoresEverywhere loads a dump into PostgreSQL and into another Freshet, and returns the latter.
func restoresEverywhere(t *testing.T, dump, want string, postgres Database) Database {
	t.Helper()
	again := Serve(t, t.TempDir()).Database
	load(t, again, shopRoles)
	for _, restored := range []Database{postgres, again} {
		load(t, restored, dump)
		sameLines(t, "the restored contents", contents(t, restored), want)
	}
	return again
}

func TestDumpsRestoreIntoPostgresAndFreshet(t *testing.T) {
	t.Parallel()
	postgres := Database(testserver.PostgresAsFreshet(t))
	load(t, postgres, catalogScript(t, "shop.sql"))

	t.Run("one of everything", func(t *testing.T) {
		ours := Serve(t, t.TempDir()).Database
		load(t, ours, catalogScript(t, "shop.sql"))
		dump, theirs := dumpOf(t, ours), dumpOf(t, postgres)
		// PostgreSQL spells out the casts that it has added.
		sameLines(t, "the dump", dump, strings.Replace(theirs, "(1)::numeric", "1", 1))
		sameLines(t, "a dump of the restored dump", dumpOf(t, restoresEverywhere(t, dump, contents(t, postgres), emptied(t, postgres, "shop"))), dump)

		archive := filepath.Join(t.TempDir(), "archive")
		dumpOf(t, postgres, "--format=custom", "--file="+archive)
		load(t, ours, "DELETE FROM archive.notes")
		Start(t, Command("", testserver.Program(t, "pg_restore"), "--clean", "--single-transaction", "--dbname="+string(ours), archive)).Exits(0)
		sameLines(t, "PostgreSQL's archive", contents(t, ours), contents(t, postgres))
	})
	t.Run("after renames and new columns", func(t *testing.T) {
		ours, theirs := Serve(t, t.TempDir()).Database, emptied(t, postgres, "changed")
		load(t, ours, catalogScript(t, "changed.sql"))
		load(t, theirs, catalogScript(t, "changed.sql")+"DROP VIEW whole_rows")
		restoresEverywhere(t, dumpOf(t, ours), contents(t, ours), emptied(t, postgres, "restored"))
		// In PostgreSQL a whole row gains its table's new columns.
		load(t, ours, "DROP VIEW whole_rows")
		sameLines(t, "the contents", contents(t, ours), contents(t, theirs))
	})
	t.Run("a source as a table", func(t *testing.T) {
		ours := Serve(t, Directory(t, "parts.csv", "id,at\n1,2024-01-01 10:00\n2,2024-01-01 10:01\n")).Database
		load(t, ours, `CREATE SOURCE parts (id int PRIMARY KEY, at timestamp) FROM FILES 'parts.csv';
			CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM parts; CREATE SINK copied FROM counted INTO FILE 'counted.csv';`)
		restoresEverywhere(t, dumpOf(t, ours), contents(t, ours), emptied(t, postgres, "parts"))

		load(t, ours, `CREATE MATERIALIZED VIEW hourly WITH (retain = '1 hour') AS SELECT window_start, count(try_cast(id, 'int2')) FROM tumble(parts, at, '1 hour') GROUP BY 1;
			CREATE TABLE t (a int, "b c" text); INSERT INTO t VALUES (1, 'Ab');
			SET dialect = mysql;
			CREATE VIEW from_mysql AS SELECT IF(a, concat(a, 'x'), NULL) AS c, a DIV 2 AS d, a + '1' AS e FROM t;`)
		again := Serve(t, t.TempDir()).Database
		load(t, again, dumpOf(t, ours))
		sameLines(t, "views that only Freshet can have", contents(t, again), contents(t, ours))
	})
}

func TestConformanceChinookLoadsAndDumps(t *testing.T) {
	data := os.Getenv("FRESHET_TEST_DATA")
	if data == "" {
		t.Skip("set FRESHET_TEST_DATA to the directory that holds chinook/, as make conformance does")
	}
	t.Parallel()
	script, databaseLines := Read(t, filepath.Join(data, "chinook/Chinook_PostgreSql.sql")), regexp.MustCompile(`(?m)^(DROP DATABASE|CREATE DATABASE|\\c) .*$`)
	if lines := databaseLines.FindAllString(script, -1); len(lines) != 3 {
		t.Fatalf("the lines about databases are %q", lines)
	}
	ours, theirs := Serve(t, t.TempDir()).Database, Database(testserver.PostgresAsFreshet(t))
	for _, d := range []Database{ours, theirs} {
		load(t, d, databaseLines.ReplaceAllString(script, ""))
	}
	ours.Connect(t).Expect("SELECT count(*) FROM track", "3503")
	sameLines(t, "the contents", contents(t, ours), contents(t, theirs))
	sameLines(t, "psql's description", session(t, ours, `\d+ public.*`), session(t, theirs, `\d+ public.*`))
	sameLines(t, "the schema's dump", dumpOf(t, ours, "--schema-only"), dumpOf(t, theirs, "--schema-only"))
	restoresEverywhere(t, dumpOf(t, ours), contents(t, theirs), emptied(t, theirs, "restored"))
}
